import hashlib
import itertools
import pickle
import random

import pytest
from forgery import sealed

from roughtape._core.errors import RecordingError, ReplayDivergence
from roughtape._core.recording import Recording, unseal


@pytest.fixture
def lines(played):
    return played.recorder.path.read_bytes().splitlines(keepends=True)


@pytest.fixture
def load(tmp_path):
    def load(*parts):
        path = tmp_path / "copy.jsonl"
        path.write_bytes(b"".join(parts))
        return Recording.load(path)

    return load


def resealed(lines):
    return [line + b"\n" for line in sealed(unseal(line.rstrip()) for line in lines)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_encoding_and_line_ends_change_nothing(played, lines, load, encoding, line_end):
    recording = load(b"".join(lines).decode().replace("\n", line_end).encode(encoding))
    assert recording == played.recorder.recording() == pickle.loads(pickle.dumps(recording))
    assert recording.finished


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_cut_at_any_byte_keeps_the_whole_lines_and_is_unfinished(lines, load, line_end):
    entries = load(*lines).entries
    data = b"".join(lines).replace(b"\n", line_end)
    for size in range(len(data.rstrip())):
        whole = (data[:size] + b"\n").replace(b"\r", b"")
        count = sum(line in whole for line in lines)
        if count == 0:
            with pytest.raises(RecordingError, match="line 1"):
                load(data[:size])
        else:
            recording = load(data[:size])
            assert (recording.finished, recording.entries) == (False, entries[: count - 1])


def test_an_edited_added_or_removed_line_is_named(lines, load):
    for index, line in enumerate(lines):
        before, after = lines[:index], lines[index + 1 :]
        with pytest.raises(ReplayDivergence, match=rf"line {index + 1}\b"):
            load(*before, line.replace(b'"type":', b'"type": '), *after)
        with pytest.raises(ReplayDivergence, match=rf"line {index + 2}\b"):
            load(*before, line, line, *after)
        if after:
            with pytest.raises(ReplayDivergence, match=rf"line {index + 1}\b"):
                load(*before, *after)


def test_swapped_lines_are_named(lines, load):
    for a, b in itertools.combinations(range(len(lines)), 2):
        swapped = lines.copy()
        swapped[a], swapped[b] = lines[b], lines[a]
        with pytest.raises(ReplayDivergence, match=rf"line {a + 1}\b"):
            load(*swapped)


def test_a_changed_header_is_named(lines, load):
    with pytest.raises(ReplayDivergence, match="the header"):
        load(lines[0].replace(b'"effective_seed":0', b'"effective_seed":1'), *lines[1:])
    with pytest.raises(RecordingError, match="Upgrade"):
        load(lines[0].replace(b'"format_version":1', b'"format_version":2'), *lines[1:])


def test_text_after_the_end_is_refused(lines, load):
    with pytest.raises(ReplayDivergence):
        load(*lines, b'{"type"')


def test_an_end_record_inside_a_valid_chain_is_refused(lines, load):
    with pytest.raises(ReplayDivergence, match="inside the run"):
        list(load(*resealed([lines[0], lines[-1], *lines[1:]])).entries)


def test_random_damage_never_changes_what_is_read(lines, load):
    rng = random.Random(1)
    original = load(*lines)
    refused = 0
    for _ in range(1500):
        data = bytearray(b"".join(lines))
        at = rng.choice([0, len(data) - 3, *rng.choices(range(len(data)), k=6)])
        insert = rng.choice([b"", b"\r", b"\n", b"\0", b"\xff\xfe", b"[" * 5000, rng.randbytes(2)])
        data[at : at + rng.choice([0, 1, 2, 200])] = insert
        try:
            recording = load(data)
        except RecordingError:
            refused += 1
            continue
        assert recording.entries == original.entries[: len(recording.entries)]
        assert recording == original or not recording.finished
    assert refused > 1000


def test_an_earlier_recording_is_kept(played, start, lines):
    session = start(seed=5)
    session.recorder.start_file(played.recorder.path)
    session.recorder.close()
    assert played.recorder.path.with_name("run.1.jsonl").read_bytes() == b"".join(lines)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_cut_file_resumes_to_the_same_bytes(played, start, lines, line_end):
    path = played.recorder.path
    path.write_bytes(b"".join(lines[:6]).replace(b"\n", line_end) + lines[6][:20])
    session = start()
    for entry in Recording.load(path).entries:
        session.redo(entry)
    session.recorder.continue_file(path)
    while not session.done:
        session.step()
    assert path.read_bytes() == b"".join(lines)


def test_a_file_too_large_for_the_memory_is_refused(tmp_path, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(type(tmp_path), "open", exhausted)
    with pytest.raises(RecordingError, match="too large for the memory"):
        Recording.load(tmp_path / "run.jsonl")


def test_the_recorder_gives_the_entries_that_its_file_does(played):
    kept, loaded = played.recorder.recording(), Recording.load(played.recorder.path)
    assert kept.entries == loaded.entries
    assert sum(getattr(entry, "opens_turn", False) for entry in kept.entries) > 1


def test_the_chain_is_as_the_manual_says(lines):
    chain = b""
    for line in lines:
        start, _, rest = line.rpartition(b',"chain":"')
        line_hash = hashlib.sha256(start + b"}").digest()
        chain = hashlib.sha256(chain + line_hash).hexdigest()[:32].encode()
        assert rest == chain + b'"}\n'
