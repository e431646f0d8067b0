"""Taking over a folder for a sweep, and writing its summary there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roughtape._core.errors import InvalidArgument, RoughtapeError
from roughtape._core.jsonio import pretty
from roughtape._core.recorder import keep_earlier
from roughtape._report.summary.exports import summary_csv, summary_junit, summary_markdown
from roughtape._report.summary.html import summary_html
from roughtape._report.summary.summary import Summary
from roughtape._runner.episode.files import make_folder, write_file
from roughtape._runner.sweep.layout import MANIFEST, Manifest, read_manifest

SUMMARY_FILES = ("summary.html", "summary.csv", "summary.md", "summary.xml", "summary.json")
SIGNOFF_FILES = ("signoff.html", "signoff.md", "signoff.xml", "signoff.json")


def write_summary(summary: Summary, out: Path) -> list[Path]:

    makers = summary_html, summary_csv, summary_markdown, summary_junit, Summary.to_json
    for name, make in zip(SUMMARY_FILES, makers, strict=True):
        write_file(out / name, make(summary))
    return [out / name for name in SUMMARY_FILES]


def _holds_signoff(out: Path) -> bool:
    with suppress(RoughtapeError):
        return bool((earlier := read_manifest(out)) and earlier.signoff)
    return False


def _hidden(card: Path) -> Path:
    return card.with_name(f".{card.name}.old")


class Claim:
    """Clears the way for a sweep, and can put everything back if its agent never starts.

    A new sweep sets aside every earlier recording that it will replace. If it were left until its
    run's turn, a later `--resume` would take it for this sweep's. Their cards go at once too, since
    a sweep that is killed gets no chance to tidy up.
    """

    def __init__(self, out: Path, manifest: Manifest, *, resume: bool) -> None:
        self._out = out
        self._manifest = manifest
        self._resume = resume
        self._removed: dict[Path, bytes] = {}
        self._moved: list[tuple[Path, Path]] = []
        make_folder(out)
        with self._undone_on_error():
            # Where no sweep has run, a file of such a name may be the user's own.
            clear = self._remove if (out / MANIFEST).exists() else self._set_aside
            if _holds_signoff(out):
                for name in SIGNOFF_FILES:
                    self._remove(out / name)
            elif manifest.signoff:
                for name in SIGNOFF_FILES:
                    self._set_aside(out / name)
            for name in (*SUMMARY_FILES, MANIFEST):
                clear(out / name)
            for slot in manifest.slots():
                self._remove(slot.crash_note(out))
                if not (resume and slot.recording(out).exists()):
                    for card in filter(Path.is_file, slot.cards(out)):
                        self._moved.append((card.replace(_hidden(card)), card))
                if not resume:
                    self._set_aside(slot.recording(out))
            (out / MANIFEST).write_bytes(pretty(manifest).encode())

    def has_new_recording(self) -> bool:
        slots = () if self._resume else self._manifest.slots()
        return any(slot.recording(self._out).exists() for slot in slots)

    def undo(self) -> None:
        with suppress(OSError):
            (self._out / MANIFEST).unlink(missing_ok=True)
        with suppress(OSError):
            for kept, path in self._moved:
                if not path.exists():
                    kept.rename(path)
            for path, data in self._removed.items():
                path.write_bytes(data)

    def drop_stale_cards(self) -> None:
        """Delete the cards that this claim, or a killed sweep's, hid in case of `undo`."""
        for slot in self._manifest.slots():
            for card in slot.cards(self._out):
                with suppress(OSError):
                    _hidden(card).unlink()

    def _set_aside(self, path: Path) -> None:
        if kept := keep_earlier(path):
            self._moved.append((kept, path))

    def _remove(self, path: Path) -> None:
        if path.is_file():
            self._removed[path] = path.read_bytes()
            path.unlink()

    @contextmanager
    def _undone_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as cause:
            self.undo()
            if isinstance(cause, OSError):
                place = cause.filename or self._out
                raise InvalidArgument(f"{place}: cannot be written: {cause.strerror}.") from None
            raise
