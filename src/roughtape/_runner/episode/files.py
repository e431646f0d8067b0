"""A run's files: their names, taking them over, and writing the card."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from roughtape._core.errors import InvalidArgument, RunInterrupted
from roughtape._core.recorder import Recorder, keep_earlier
from roughtape._core.text import file_stem
from roughtape._report.card.card import Report
from roughtape._runner.episode import placebos


@dataclass(frozen=True)
class RunFiles:
    """Where a run's recording and card go. With neither `out` nor `record_to`, nowhere."""

    stem: str
    out: Path | None
    # Where the recording goes instead of `out`.
    record_to: Path | None = None

    @property
    def recording(self) -> Path | None:
        return self.record_to or (self.out / f"{self.stem}.jsonl" if self.out else None)

    @property
    def cards(self) -> tuple[Path, ...]:
        return card_paths(self.out, self.stem) if self.out else ()

    @property
    def reserved(self) -> list[Path]:
        """What a command must hold with `locks.writing` to write these files."""
        paths = [self.out / f"{self.stem}.jsonl"] if self.out else []
        if path := self.record_to:
            if path.is_dir():
                raise InvalidArgument(
                    f"{path}: cannot be written: it is a folder. Name a .jsonl file."
                )
            if path.resolve() in (card.resolve() for card in self.cards):
                raise InvalidArgument(f"{path}: the card goes there. Record to a .jsonl file.")
            # A device, such as /dev/stdout, has no folder of ours.
            paths += [path] * (not path.is_relative_to("/dev/fd") and path.parent != Path("/dev"))
        return paths

    def start(
        self, recorder: Recorder, *, continued: bool = False, keep_cards: bool = False
    ) -> None:
        """Start the recording. An earlier card would pass for this run's, so it goes or moves."""
        if self.recording is None:
            return
        if continued:
            recorder.continue_file(self.recording)
        else:
            recorder.start_file(self.recording)
            placebos.clear(self.recording)
        for card in self.cards:
            try:
                if keep_cards:
                    keep_earlier(card)
                else:
                    card.unlink(missing_ok=True)
            except OSError as cause:
                raise InvalidArgument(f"{card}: cannot be replaced: {cause.strerror}.") from None

    def write_card(self, report: Report, *, html: bool = True) -> list[Path]:
        if self.out is None:
            return []
        try:
            return write_card(report, self.out, self.stem, html=html)
        except BaseException:
            for card in self.cards:  # Half a card is worse than none.
                with suppress(OSError):
                    card.unlink()
            raise


def run_stem(scenario_name: str, seed: int, repeat: int = 0) -> str:
    return f"{file_stem(scenario_name)}-seed{seed}" + (f"-repeat{repeat}" if repeat else "")


def write_card(report: Report, out: Path, stem: str, *, html: bool = True) -> list[Path]:
    json_path, html_path = card_paths(out, stem)
    texts = {json_path: report.to_json()} | ({html_path: report.to_html()} if html else {})
    for path, text in texts.items():
        write_file(path, text)
    return list(texts)


def write_file(path: Path, text: str) -> None:
    make_folder(path.parent)
    try:
        path.write_bytes(text.encode())
    except OSError as cause:
        raise RunInterrupted(f"{path}: cannot be written: {cause.strerror}.") from None


def card_paths(out: Path, stem: str) -> tuple[Path, Path]:
    return out / f"{stem}.json", out / f"{stem}.html"


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as cause:
        raise InvalidArgument(f"{path}: cannot be used as a folder: {cause.strerror}.") from None
