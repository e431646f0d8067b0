"""Finding a user's price files, and each symbol's rows in them."""

from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

from roughtape._core.errors import DataError, suggest
from roughtape._core.text import printable, shorten
from roughtape._tables.price_layouts import Series, read_series
from roughtape._tables.price_source import Source

_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".gz")


def find_series(
    source: Source, beside: Path, most: int, *, rename: bool = False
) -> tuple[str, dict[str, list[Series]]]:
    """The files' names, for errors, and the rows of each of at `most` so many symbols.

    A relative path is looked for in the folder `beside`, then in the working directory. With
    `rename`, one symbol that is asked for names the only series, whatever the file calls it.
    """
    files = list(_files(source, beside))
    place = shorten(", ".join(str(path) for _, path in files), 200)
    found = _by_symbol(files, source)
    if rename and len(source.symbols or ()) == len(found) == 1:
        found = dict(zip(source.symbols or (), found.values(), strict=True))
    found = _chosen(found, source, place)
    if len(found) > most:
        raise DataError(
            f"{place}: {len(found):,} symbols, and the limit is {most}. "
            "Pick some with symbols=[...]."
        )
    return place, found


def _files(source: Source, beside: Path) -> Iterator[tuple[str, Path]]:
    """Each file, with the symbol that the user gave it, if any."""
    data = [source.data] if isinstance(source.data, str) else source.data
    if not data:
        raise DataError("data: the list is empty. Give a price file, a folder, or several.")
    for symbol, name in data.items() if isinstance(data, dict) else (("", name) for name in data):
        if not name or "\0" in name or "\n" in name or len(name) > 1000:
            raise DataError(f"data: {shorten(name, 40)!r} is not a file's name.")
        path = Path(name).expanduser()
        path = beside / path if (beside / path).exists() else path
        paths = [path]
        if path.is_dir():
            # An archive beside other price files is most likely the one that they came in.
            paths = _in_folder(path, _SUFFIXES) or _in_folder(path, (".zip",))
        elif "*" in path.name:
            paths = sorted(path.parent.glob(path.name))
        if not paths:
            raise DataError(f"{path}: no price file ({', '.join(_SUFFIXES)}) is there.")
        yield from ((symbol, file) for file in paths)


def _in_folder(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Without hidden files, and the lock files of workbooks that are open."""
    return sorted(file for file in folder.glob("[!.~]*") if file.suffix.lower() in suffixes)


def _by_symbol(files: list[tuple[str, Path]], source: Source) -> dict[str, list[Series]]:
    found: dict[str, list[Series]] = {}
    spellings: dict[str, str] = {}
    for given, path in files:
        in_file = list(read_series(path, source))
        if given and len(in_file) > 1:
            raise DataError(f"{path}: it holds {len(in_file)} symbols, so it cannot be {given}.")
        for series in in_file:
            symbol = printable(shorten(normalize("NFKC", given or series.symbol), 64))
            found.setdefault(spellings.setdefault(symbol.casefold(), symbol), []).append(series)
    return found


def _chosen(found: dict[str, list[Series]], source: Source, place: str) -> dict[str, list[Series]]:
    if source.symbols is not None:
        spellings = {symbol.casefold(): symbol for symbol in found}
        for name in source.symbols:
            if name.casefold() not in spellings:
                raise DataError(f'{place}: there is no symbol "{name}".{suggest(name, found)}')
        found = {(s := spellings[name.casefold()]): found[s] for name in source.symbols}
    return found
