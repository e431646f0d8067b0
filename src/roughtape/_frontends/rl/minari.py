"""Recordings as a Minari dataset, for offline RL."""

import os
import shutil
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import parse_dataset_id
from minari.storage.datasets_root_dir import get_dataset_path

from roughtape._core.errors import DataError, InvalidArgument, suggest
from roughtape._core.jsonio import Json, decode
from roughtape._core.recording import Call, Recording, as_recording
from roughtape._frontends.rl import spaces
from roughtape._frontends.rl.episode import equity_of, reward_for
from roughtape._worlds.bars.view import View, check_symbols, check_window, price_of
from roughtape._worlds.bars.weights import Limits

Source = Recording | str | os.PathLike[str]

_ROOT = "MINARI_DATASETS_PATH"


@contextmanager
def _absolute_root() -> Iterator[None]:
    """Minari joins a relative MINARI_DATASETS_PATH to itself, and then finds no file."""
    given = os.environ.get(_ROOT)
    if given:
        os.environ[_ROOT] = os.path.abspath(given)
    try:
        yield
    finally:
        if given:
            os.environ[_ROOT] = given


def to_minari(
    recordings: Source | Iterable[Source],
    dataset_id: str,
    *,
    n_symbols: int | None = None,
    window: int = 0,
    **metadata: Any,
) -> minari.MinariDataset:
    """Write an episode for each recording, file, or file in a folder, in the envs' spaces.

    `metadata`, such as `author`, goes to `minari.create_dataset_from_buffers`.
    """
    n_symbols, window = check_symbols(n_symbols), check_window(window)
    folder = _folder(dataset_id)
    if folder.exists():
        raise InvalidArgument(f'The dataset "{dataset_id}" exists, in {folder}. Use a new version.')
    loaded = list(_recordings(recordings))
    if not loaded:
        raise InvalidArgument("There is no recording to export. Give .jsonl files, or a folder.")
    episodes = [_episode(recording, n_symbols, window) for recording in loaded]
    counts = sorted({episode["actions"].shape[1] for episode in episodes})
    if len(counts) > 1:
        raise InvalidArgument(f"The recordings have {counts} symbols. Give one with n_symbols=N.")
    scenarios = [recording.header.scenario for recording in loaded]
    # A position that was left alone can drift past the limit on new orders.
    largest = max(
        *(scenario.get("max_weight", 1.0) for scenario in scenarios),
        *(float(np.abs(episode["actions"]).max()) for episode in episodes),
    )
    limits = Limits(largest, any(scenario.get("allow_short", True) for scenario in scenarios))
    names = ", ".join(sorted({recording.header.scenario_name for recording in loaded}))
    metadata.setdefault("description", f"roughtape recordings of {names}.")
    try:
        with _absolute_root(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"`\w+` is set to None|env_spec is None")
            return minari.create_dataset_from_buffers(
                dataset_id,
                [EpisodeBuffer(**episode) for episode in episodes],
                observation_space=spaces.observation_space(counts[0], window),
                action_space=spaces.action_space(counts[0], limits),
                **metadata,
            )
    except BaseException:
        # What a failure leaves behind would block this id.
        shutil.rmtree(folder, ignore_errors=True)
        raise


def from_minari(dataset_id: str) -> minari.MinariDataset:
    """A local dataset. Nothing is downloaded."""
    folder = _folder(dataset_id)
    if not (folder / "data").exists():
        hint = suggest(dataset_id, minari.list_local_datasets())
        raise DataError(f'There is no dataset "{dataset_id}" in {folder.parent}.{hint}')
    with _absolute_root():
        return minari.load_dataset(dataset_id)


def _folder(dataset_id: str) -> Path:
    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        message = f'A dataset id looks like "roughtape/calm-v0", not {dataset_id!r:.80}.'
        raise InvalidArgument(message) from None
    return Path(get_dataset_path(dataset_id))


def _recordings(given: Source | Iterable[Source]) -> Iterator[Recording]:
    for source in [given] if isinstance(given, Recording | str | os.PathLike) else given:
        if not isinstance(source, Recording) and Path(source).is_dir():
            # NAME.1.jsonl is an earlier run, kept when NAME.jsonl replaced it.
            for path in sorted(Path(source).glob("*.jsonl")):
                if not Path(path.stem).suffix[1:].isdigit():
                    yield as_recording(path)
        else:
            yield as_recording(source)


def _episode(recording: Recording, n_symbols: int | None, window: int) -> Json:
    if recording.header.world not in ("bars", "trading"):
        raise DataError(f"{recording._source}: the {recording.header.world} world has no weights.")
    turns = _turns(recording)
    if len(turns) < 2:
        raise DataError(f"{recording._source}: the run stopped before its first step.")
    view = View(turns[0][0], n_symbols, window)
    seen, actions, rewards = [view.see(turns[0][0])], [], []
    for (before, targets), (after, _) in pairwise(turns):
        action = _weights(view, before, after, targets)
        view.orders(before, action)
        actions.append(action)
        rewards.append(reward_for(before, after))
        seen.append(view.see(after))
        if equity_of(after) <= 0:
            break
    last = np.arange(len(rewards)) == len(rewards) - 1
    ruined = view.equity <= 0
    seed = recording.header.effective_seed
    return {
        "seed": seed if seed >= 0 else None,
        "observations": {key: np.stack([one[key] for one in seen]) for key in seen[0]},
        "actions": np.array(actions, dtype=np.float32),
        "rewards": rewards,
        "terminations": (last & ruined).tolist(),
        "truncations": (last & (not ruined)).tolist(),
    }


def _turns(recording: Recording) -> list[tuple[Json, dict[str, float]]]:
    """Each observation, with the target weights that were then sent and not refused."""
    turns: list[tuple[Json, dict[str, float]]] = []
    for call in recording.entries:
        if isinstance(call, Call) and call.opens_turn:
            turns.append((recording.observations[call.turn], {}))
        elif isinstance(call, Call) and call.call == "place_order":
            taken = decode(call.result).get("accepted", False) is not False
            if taken and str(call.args.get("type", "TARGET")).strip().upper() == "TARGET":
                turns[-1][1][call.args["asset"].strip().casefold()] = float(call.args["weight"])
    return turns


def _weights(view: View, before: Json, after: Json, targets: dict[str, float]) -> list[float]:
    """Where no target was sent, the weight that would have led to the next position."""
    weights, held = [], after["portfolio"]["positions"] or view.held
    for asset in view.slots:
        reached = held[asset] * price_of(before, asset) / equity_of(before)
        weights.append(targets.get(asset.casefold(), reached) / view.slots.count(asset))
    return weights
