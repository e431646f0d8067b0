"""Finding and loading scenarios and suites, bundled or from files."""

import os
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from msgspec.structs import replace

from roughtape._core.documents import MAX_TOML_BYTES, parse_toml
from roughtape._core.errors import InvalidArgument, ScenarioError, suggest
from roughtape._core.fit import read_cents, read_symbols, read_ticks
from roughtape._core.jsonio import Json
from roughtape._core.scenario import Scenario
from roughtape._core.text import read_text, shorten
from roughtape._core.world import Fit
from roughtape._runner.catalog.case_files import holds_cases, read_cases
from roughtape._runner.catalog.overrides import apply_overrides, merge
from roughtape._worlds import NAMES, world_kind, world_kinds
from roughtape._worlds.trading.spec.rules import require_order_book

FORMAT_VERSION = 1
MAX_EXTENDS = 16
DEFAULT_WORLD = "trading"
# The override that holds a `Fit`. It comes first, so that a key set by name is never rescaled.
FIT = "--fit"
_FIT_KEYS = {
    "symbols": ("symbols", read_symbols),
    "cash": ("cash_cents", read_cents),
    "every": ("every_ticks", read_ticks),
}

ScenarioSource: TypeAlias = Scenario | str | os.PathLike[str]
Overrides: TypeAlias = Mapping[str, object] | None


@dataclass(frozen=True)
class _Document:
    """A scenario's text or data. A bundled one has a `world`, and a file has a `path`."""

    content: str | Json
    source: str
    default_name: str
    world: str | None = None
    path: Path | None = None

    def data(self) -> Json:
        content = self.content
        return parse_toml(content, self.source) if isinstance(content, str) else deepcopy(content)


def load_scenario(path: ScenarioSource, *, overrides: Overrides = None) -> Scenario:
    """A scenario from a TOML file or a bundled name, with overrides such as `{"seed": 7}`.

    An order-book scenario also takes `{"symbols": ["AAPL"], "cash": 25_000, "every": "5m"}`, which
    act as the flags of those names do. That cash is in dollars.
    """
    if isinstance(path, Scenario):
        return resolve_scenario(path.as_dict(), path.name, overrides) if overrides else path
    if not isinstance(path, str | os.PathLike):
        raise InvalidArgument(f"A scenario is a name, a path or a Scenario, not {path!r:.40}.")
    name = os.fspath(path)
    return _load(_file(Path(name)) if _is_file(name) else _bundled(name), overrides)


def parse_scenario(text: str) -> Scenario:
    """A scenario from TOML text. A path in its `extends` starts from the working directory."""
    return _load(_Document(text.lstrip("\ufeff"), "the scenario", "scenario"), None)


def load_target(target: str, *, overrides: Overrides = None) -> list[Scenario]:
    """The scenarios that a file, a bundled name or a suite stands for."""
    if not _is_file(target):
        for kind in world_kinds():
            if target in kind.bundled():
                break
            if target in (suites := kind.suites()):
                return [_load(_bundled(name, kind.name), overrides) for name in suites[target]]
    elif holds_cases(Path(target)):
        return load_cases(Path(target), overrides=overrides)
    return [load_scenario(target, overrides=overrides)]


def load_cases(path: Path, *, overrides: Overrides = None) -> list[Scenario]:
    """Each case in a user's file of assistant cases."""
    return [resolve_scenario(data, source, overrides) for source, data in read_cases(path)]


def resolve_scenario(data: Json, source: str, overrides: Overrides = None) -> Scenario:
    """Check data that extends nothing, and fill in its defaults."""
    settings = dict(overrides or {})
    if (fit := _take_fit(data, settings, source)) != Fit():
        data = _fitted(data, fit, settings, source)
    data = apply_overrides(data, settings, source)
    world = data.get("world", DEFAULT_WORLD)
    if world not in NAMES:
        world = shorten(str(world))
        raise ScenarioError(f'{source}: unknown world "{world}".{suggest(world, NAMES)}')
    if "rules" in data:
        require_order_book(world, source)
    if "wire" in data:
        require_order_book(world, source, "--attacks and [wire]")
    return Scenario(world_kind(world).resolve(data, source))


def listing() -> Json:
    """Every bundled scenario and suite, without the cost of checking each."""
    scenarios: list[Json] = []
    suites: list[Json] = []
    for kind in world_kinds():
        for name, content in kind.bundled().items():
            if not name.startswith("_"):
                description = _Document(content, name, name).data().get("description", "")
                scenarios.append({"name": name, "world": kind.name, "description": description})
        for name, members in kind.suites().items():
            suites.append({"name": name, "world": kind.name, "scenarios": list(members)})
    return {"scenarios": scenarios, "suites": suites}


def _take_fit(data: Json, settings: Json, source: str) -> Fit:
    """From the flags, and from the keys `symbols`, `cash` and `every` where a world takes them."""
    fit = given if isinstance(given := settings.pop(FIT, None), Fit) else Fit()
    world = data.get("world", DEFAULT_WORLD)
    for key, (field, read) in _FIT_KEYS.items():
        if settings.get(key) is not None and world in NAMES and world_kind(world).fit:
            try:
                fit = replace(fit, **{field: read(settings.pop(key))})
            except InvalidArgument as cause:
                raise ScenarioError(f"{source}: {key}: {cause}.") from None
    return fit


def _fitted(data: Json, fit: Fit, settings: Json, source: str) -> Json:
    world = data.get("world", DEFAULT_WORLD)
    if world not in NAMES:
        return data  # Resolving it says so.
    if (fitted := world_kind(world).fit) is None:
        raise ScenarioError(
            f"{source}: --symbols, --cash and --every are for order-book scenarios, and this one "
            f"is of the {world} world. `roughtape show` lists the keys that --set can change."
        )
    # With price files, the symbols pick from those.
    files = {key: value for key, value in settings.items() if key.partition(".")[0] == "data"}
    return fitted(apply_overrides(data, files, source), fit, source)


def _load(document: _Document, overrides: Overrides) -> Scenario:
    try:
        data = {"name": document.default_name} | _expand(document, ())
    except RecursionError:
        raise ScenarioError(f"{document.source}: its tables are nested too deeply.") from None
    return resolve_scenario(data, document.source, overrides)


def _expand(document: _Document, extenders: tuple[_Document, ...]) -> Json:
    """A document's data, laid over that of whatever it extends."""
    source = document.source
    data = document.data()
    version = data.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ScenarioError(
            f"{source}: format_version is {version}, and this roughtape reads up to "
            f"{FORMAT_VERSION}. Upgrade roughtape."
        )
    if document.world:
        data.setdefault("world", document.world)
    for key in data:
        if key != "extends" and key.lower().startswith(("extend", "inherit")):
            raise ScenarioError(f'{source}: unknown key "{shorten(key)}". Did you mean "extends"?')
    if "extends" not in data:
        return data
    chain = (*extenders, document)
    parent = _parent(document, data.pop("extends"), data.get("world"))
    circular = parent.path is not None and parent.path in (link.path for link in chain)
    if circular or len(chain) > MAX_EXTENDS:
        fault = "goes in a circle" if circular else f"is more than {MAX_EXTENDS} files deep"
        route = " -> ".join(link.source for link in (*chain, parent))
        raise ScenarioError(f"{chain[0].source}: extends {fault}: {route}.")
    base = _expand(parent, chain)
    world = base.get("world", DEFAULT_WORLD)
    if data.get("world", world) != world:
        raise ScenarioError(f'{source}: extends {parent.source}, whose world is "{world}".')
    return merge({k: v for k, v in base.items() if k not in ("name", "description")}, data)


def _parent(document: _Document, name: object, world: object) -> _Document:
    try:
        if not isinstance(name, str):
            raise ScenarioError("expected a bundled scenario's name or a path, in quotes.")
        if _looks_like_path(name):
            return _file((document.path.parent if document.path else Path()) / name)
        return _bundled(name, world)
    except ScenarioError as cause:
        raise ScenarioError(f"{document.source}: extends: {cause}") from None


def _looks_like_path(name: str) -> bool:
    return name.lower().endswith(".toml") or "/" in name or "\\" in name


def _is_file(name: str) -> bool:
    return _looks_like_path(name) or os.path.isfile(name)


def _file(path: Path) -> _Document:
    if "\0" in str(path):
        raise ScenarioError(f"{path}: this is not a file's name.")
    text = read_text(path, max_bytes=MAX_TOML_BYTES, error=ScenarioError)
    if not text.strip():
        raise ScenarioError(f"{path}: the file is empty. `roughtape init` writes a starter.")
    return _Document(text, str(path), path.stem, path=path.resolve())


def _bundled(name: str, likely_world: object = None) -> _Document:
    # Each world is imported only when those before it lack the name.
    for world in sorted(NAMES, key=lambda world: world != likely_world):
        bundled = world_kind(world).bundled()
        if name in bundled:
            return _Document(bundled[name], name, name, world=world)
    for kind in world_kinds():
        if members := kind.suites().get(name):
            raise ScenarioError(f'"{name}" is a suite. Name one scenario, such as "{members[0]}".')
    hint = suggest(name, _public_names()) or " `roughtape list` shows them all."
    raise ScenarioError(f'There is no file, scenario or suite "{shorten(name)}".{hint}')


def _public_names() -> Iterator[str]:
    for kind in world_kinds():
        yield from (name for name in kind.bundled() if not name.startswith("_"))
        yield from kind.suites()
