"""The names of a run's files, and writing its card."""

from pathlib import Path

from roughtape._core.errors import InvalidArgument, RunInterrupted
from roughtape._core.text import file_stem
from roughtape._report.card.card import Report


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
