"""Taking a turn of which a part may already be in the recording."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import RecordingError
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.recording import Call, Entry, Fault, Note
from roughtape._core.session import Session
from roughtape._core.text import shorten
from roughtape._drivers.llm.notes import MODEL_CALL, ModelCall, model_call_in

_E = TypeVar("_E", Call, Fault, Note)


class Journal:
    """A session that does nothing twice.

    A resumed turn runs again from its start. While recorded entries remain, each step takes its
    result from the next one, whose effect the session already has. Only then are steps real.
    """

    def __init__(self, session: Session, recorded: Iterable[Entry]) -> None:
        self._session = session
        self._recorded = deque(recorded)

    def ask(self, ask: Callable[[], ModelCall]) -> ModelCall:
        """A model's reply, which is on disk before anything is done about it."""
        if note := self._next(Note, lambda note: note.kind == MODEL_CALL):
            call = model_call_in(note)
            assert call is not None
            return call
        call = ask()
        self._session.note(MODEL_CALL, decode(encode(call)))
        return call

    def call(self, name: str, arguments: object, *, operator: bool = False) -> Json:
        if call := self._next(Call, lambda call: call.call == shorten(to_bounded_json(name))):
            return self._session.result_of(call)
        return self._session.call(name, arguments, operator=operator)

    def fault(self, code: str, message: str) -> None:
        if not self._next(Fault, lambda fault: fault.code == code):
            self._session.fault(code, message)

    def note(self, kind: str, data: Json) -> None:
        if not self._next(Note, lambda note: note.kind == kind):
            self._session.note(kind, data)

    def finish(self) -> None:
        if self._recorded:
            raise self._mismatch()

    def _next(self, kind: type[_E], fits: Callable[[_E], bool]) -> _E | None:
        if not self._recorded:
            return None
        entry = self._recorded.popleft()
        if isinstance(entry, kind) and fits(entry):
            return entry
        raise self._mismatch()

    def _mismatch(self) -> RecordingError:
        return RecordingError(
            f"This roughtape reads the replies of turn {self._session.turn} differently from the "
            "one that recorded them. Resume with that version, or drop --resume."
        )
