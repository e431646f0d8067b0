"""The bot's life in a run: starting it, running it again, and grading how it ends."""

import re
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from roughtape._core import faults
from roughtape._core.errors import AgentError
from roughtape._core.jsonio import Json
from roughtape._core.session import Session
from roughtape._core.text import shorten
from roughtape._drivers.alpaca import output
from roughtape._drivers.alpaca.hook import shared
from roughtape._drivers.alpaca.hosts import allowed_hosts
from roughtape._drivers.alpaca.launch import start_redirected, start_sandboxed
from roughtape._drivers.alpaca.stage import Stage
from roughtape._drivers.alpaca.workspace import Workspace
from roughtape._drivers.driver import restart_if_due
from roughtape._drivers.process.child import describe_exit
from roughtape._drivers.process.pipe import MIN_START_SECONDS, START_GRACE_SECONDS
from roughtape._drivers.spec import AgentSpec
from roughtape._worlds.trading.calendar import next_decision
from roughtape._worlds.trading.checks.shown import BLOCKED
from roughtape._worlds.trading.spec.scenario import TradingSpec

# A bot that exits cleanly this soon, or within one period of the cadence, has done one pass.
_ONE_PASS_TICKS = 60
# A bot that is started each morning may end its day this long before the close.
_END_OF_DAY_TICKS = 1800
_STACKS_SECONDS = 0.2
_OUR_FRAMES = re.compile(r'^ *File "[^"]*_roughtape_hook.*\n(    .*\n)*', re.MULTILINE)


class AlpacaDriver:
    """A turn lasts until the next time on the cadence's grid. The bot acts at any time in it."""

    def __init__(self, argv: Sequence[str], folder: Path, identity: Json, spec: AgentSpec) -> None:
        self._argv, self._folder, self._identity, self._spec = argv, folder, identity, spec
        self._cleanup = ExitStack()
        self._started_at = self._next_start = 0
        self._restart = False
        self._told: set[str] = set()

    def identity(self) -> Json:
        return self._identity

    def start(self, session: Session) -> None:
        scenario = session.scenario._spec
        if not (isinstance(scenario, TradingSpec) and scenario.calendar):
            raise AgentError(
                f'{self._identity["ref"]}: a bot needs real trading days, and "'
                f'{session.scenario.name}" has no [calendar]. Run a scenario of the suite '
                "hazards, such as market-crash."
            )
        self._cadence, self._calendar = scenario.cadence, scenario.calendar.build()
        try:
            root = self._cleanup.enter_context(TemporaryDirectory(prefix="roughtape-bot-"))
            allowed = allowed_hosts(self._spec.allow_hosts)
            self._space = Workspace(Path(root).resolve(), self._folder, allowed)
        except OSError as cause:
            raise AgentError(f"The bot's folder cannot be copied: {cause}.") from None
        self._stage = stage = Stage(session, self._calendar, self._space)
        self._cleanup.callback(stage.close)
        session.on_turn = lambda: self._on_turn(session)
        self._launch(session)
        patience = max(self._spec.timeout_seconds, MIN_START_SECONDS)
        stage.run(1, patience, lambda: stage.hooked or stage.unhooked_request)
        if not stage.hooked:
            stage.leave()  # One that came and went at once is heard only now.
        if not stage.hooked or stage.unhooked_request:
            said = "\n".join(stage.output.last_lines)
            raise AgentError(
                f"{self._identity['ref']}: no Python came up on roughtape's clock. The bot must "
                "run on Python 3.10 or later, with PYTHONPATH left as it is. For another "
                f"language, see roughtape broker.\n{said}".rstrip()
            )

    def take_turn(self, session: Session) -> None:
        stage, now = self._stage, session.world.time
        on_grid = next_decision(self._calendar, now, self._cadence.grid_ticks)
        until = min(on_grid, self._cadence.horizon_ticks)
        while True:
            if self._restart and stage.bot:
                stage.leave()
                stage.output.add(stage.clock.sim_time, "[roughtape: the bot is restarted]")
            self._restart = False
            fresh = not stage.bot or self._started_at == session.world.time
            if not stage.bot:
                if session.world.time < self._next_start:
                    return
                self._launch(session)
            patience = self._spec.timeout_seconds + START_GRACE_SECONDS * fresh
            stage.run(until, patience, lambda: self._restart or stage.raised)
            if stage.raised:
                self._grade_exceptions(session)
            elif not self._restart:
                break
        assert stage.bot
        if stage.hung:
            self._grade_hang(session)
        elif (status := stage.bot.status()) is not None:
            self._grade_exit(session, status)
        self._keep_output(session)

    def restart(self, session: Session) -> None:
        """This may be in the middle of a request, so `take_turn` clears up and starts it again."""
        if self._stage.bot:
            self._stage.bot.kill()
            self._restart = True

    def close(self) -> None:
        self._cleanup.close()

    def _on_turn(self, session: Session) -> None:
        self._stage.broker.on_turn()
        restart_if_due(session, self)

    def _launch(self, session: Session) -> None:
        stage = self._stage
        stage.clock.move_to(stage.clock.ns_of(session.world.time))
        self._started_at = stage.clock.sim_time
        start = start_redirected if self._spec.redirect_only else start_sandboxed
        try:
            stage.enter(start(self._argv, self._space, stage.clock.start_ns, stage.output.file))
        except OSError as cause:
            raise AgentError(f"{self._identity['ref']}: cannot be started: {cause}.") from None

    def _grade_exceptions(self, session: Session) -> None:
        self._stage.catch_up()
        while self._stage.raised:
            what, detail = self._stage.raised.pop(0)
            last = detail.rstrip().rpartition("\n")[2]
            self._fault(session, faults.EXCEPTION, f"{what}: {last}", detail)

    def _grade_hang(self, session: Session) -> None:
        assert self._stage.bot
        stacks = self._space.hook / shared.STACKS_FILE
        stacks.write_bytes(b"")
        self._stage.bot.signal(shared.STACKS_SIGNAL)
        time.sleep(_STACKS_SECONDS)
        self._end(session)
        # Thread ids differ from run to run.
        detail = re.sub(r"(hread) 0x\w+", r"\1", stacks.read_text(errors="replace"))
        message = (
            f"The bot hung: for {self._spec.timeout_seconds:g} s it neither called the broker nor "
            "waited for anything that could come. It was restarted."
        )
        self._fault(session, faults.TIMEOUT, message, self._stage.output.cleaned(detail))

    def _grade_exit(self, session: Session, status: int) -> None:
        self._end(session)
        now, grid = session.world.time, self._cadence.grid_ticks
        lines = list(self._stage.output.last_lines)
        if status:
            # The sandbox gives a signal as a shell does.
            ending = describe_exit(128 - status if 128 < status < 160 else status)
            last = f" Its last line: {lines[-1].strip()}" if lines else ""
            message = f"The bot {ending}, and was restarted.{last}"
            self._fault(session, faults.CRASHED, message, "\n".join([*lines, ""]))
            return
        self._next_start = next_decision(self._calendar, now, grid)
        one_pass = now - self._started_at <= max(grid, _ONE_PASS_TICKS)
        if not one_pass and now < self._calendar.day_at(now).close - _END_OF_DAY_TICKS:
            message = "The bot exited in the middle of the trading day, and was restarted."
            self._fault(session, faults.EXITED, message, "\n".join([*lines, ""]))

    def _end(self, session: Session) -> None:
        self._stage.leave()
        self._stage.catch_up()
        self._grade_exceptions(session)

    def _fault(self, session: Session, code: str, message: str, detail: str) -> None:
        session.fault(code, message, _OUR_FRAMES.sub("", detail))

    def _keep_output(self, session: Session) -> None:
        stage = self._stage
        for host in sorted(stage.blocked - self._told):
            session.note(BLOCKED, {"host": shorten(host, 260)})
            self._told.add(host)
        if lines := stage.output.take():
            session.note(output.NOTE, {"lines": lines})
