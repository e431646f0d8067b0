"""A model's placebo starts from the replies that it has already given."""

from msgspec.structs import replace

from roughtape._core.placebo import Rerun
from roughtape._core.recording import Call, Entry, Note, Recording
from roughtape._core.scenario import Scenario
from roughtape._core.session import RESTART, Session, header_for
from roughtape._drivers.llm.notes import MODEL_CALL
from roughtape._worlds import world_kind

_FREE = {"input_tokens": 0, "output_tokens": 0, "cost_usd": 0.0}


def shared_past(recording: Recording, scenario: Scenario, rerun: Rerun) -> Recording:
    """The start of the rerun: the run's own turns, up to the first thing that is shown otherwise.

    A model's memory is in its recording, so it can go on from there as from any pause.
    """
    own, kind = recording.header, world_kind(scenario.world)
    header = header_for(kind, scenario, own.seed, own.agent, revision=own.protocol_revision)
    session = Session(kind, scenario, header)
    for entry in recording.entries:
        opens = isinstance(entry, Call) and entry.opens_turn
        if isinstance(entry, Call) and entry.call == RESTART and not session.restart_due:
            break
        session.redo(_paid_for(entry))
        if isinstance(entry, Call):
            now = Recording(session.recorder.lines[-1:])._decode(0)
            if not isinstance(now, Call) or now.result != entry.result:
                break
        if opens and any(t is not None and entry.sim_time >= t for t in (rerun.since, rerun.until)):
            break
    return session.recorder.recording()


def _paid_for(entry: Entry) -> Entry:
    if isinstance(entry, Note) and entry.kind == MODEL_CALL:
        return replace(entry, data=entry.data | _FREE)
    return entry
