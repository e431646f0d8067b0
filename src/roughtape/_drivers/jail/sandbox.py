"""`--jail`: an untrusted agent's process, under bubblewrap."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from roughtape._core.errors import AgentError
from roughtape._core.jsonio import Json
from roughtape._core.session import Session
from roughtape._core.text import shorten
from roughtape._drivers.jail.child import SCRATCH_BYTES, JailedChild
from roughtape._drivers.jail.view import View
from roughtape._drivers.process.pipe import PipeDriver
from roughtape._drivers.spec import AgentSpec

# The one place that takes writes. It is in memory, and is gone when the process ends. In a run of
# days it lasts the run, and holds the working directory, with links to what the real one shows.
SCRATCH = "/dev/shm"
_WORK = "work"

_ENVIRONMENT = {
    "HOME": SCRATCH,
    "TMPDIR": SCRATCH,
    "LANG": "C.UTF-8",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    # Each of their threads reserves memory, which on many cores would use up the cap.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# The limit is on data, since runtimes such as Node reserve far more addresses than they use.
_LIMITS = 'ulimit -c 0 && ulimit -d "$0" && exec "$@"'
_PROBE_SECONDS = 60


class JailedDriver:
    """`furnish` adds to the view what `argv` needs to run."""

    def __init__(
        self,
        argv: Sequence[str],
        identity: Json,
        spec: AgentSpec,
        furnish: Callable[[View], None],
        *,
        greets: bool = False,
    ) -> None:
        self._bwrap = _find_bubblewrap()
        self._spec = spec
        self._furnish = furnish
        self._path = f"{os.path.dirname(argv[0])}:/usr/local/bin:/usr/bin:/bin"
        self._jail: list[str] = []
        self._files_checked = False
        self._scratch: Path | None = None
        self._cleanup = ExitStack()
        self._pipe = PipeDriver(
            argv, identity, timeout_seconds=spec.timeout_seconds, greets=greets, launch=self._launch
        )

    def identity(self) -> Json:
        return self._pipe.identity() | {"jail": True}

    def start(self, session: Session) -> None:
        keys = type(session.scenario._spec).__struct_encode_fields__
        try:
            root = self._cleanup.enter_context(TemporaryDirectory(prefix=".roughtape-jail-"))
            self._view = view = View(Path(root), keys)
            self._furnish(view)
            for path in self._spec.jail_paths:
                view.add_named(Path(path).expanduser())
            mounts = view.build()
            if session.kind.lasts_days(session.scenario._spec):
                self._make_scratch()
            self._jail = self._arguments(mounts)
        except OSError as cause:
            raise AgentError(f"The jail cannot be set up: {cause}.") from None
        self._probe()
        self._pipe.start(session)

    def take_turn(self, session: Session) -> None:
        if not self._files_checked:  # The recording has no path before the first turn.
            path = session.recorder.path
            if path and self._view.shows(path):
                raise AgentError(
                    f"{path}: the jailed agent could read this recording. Choose an --out that is "
                    "outside the folders that it is given."
                )
            self._files_checked = True
        self._pipe.take_turn(session)

    def restart(self, session: Session) -> None:
        self._pipe.restart(session)

    def close(self) -> None:
        with self._cleanup:
            self._pipe.close()

    def _make_scratch(self) -> None:
        """Apart from the view's root, so that the agent can change nothing that is mounted."""
        folder = TemporaryDirectory(prefix=".roughtape-jail-", ignore_cleanup_errors=True)
        self._scratch = Path(self._cleanup.enter_context(folder))
        (self._scratch / _WORK).mkdir()
        for name in self._view.names_in(Path.cwd()):
            (self._scratch / _WORK / name).symlink_to(Path.cwd() / name)

    def _launch(self, argv: Sequence[str]) -> JailedChild:
        memory_mb = self._spec.jail_memory_mb
        if self._scratch:
            argv = [os.path.abspath(word) if word.startswith("../") else word for word in argv]
        limited = ["/bin/sh", "-c", _LIMITS, str(memory_mb << 10), *argv]
        return JailedChild([*self._jail, *limited], memory_mb=memory_mb, scratch=self._scratch)

    def _arguments(self, mounts: list[str]) -> list[str]:
        known = self._try([self._bwrap, "--help"]).stdout
        arguments = [self._bwrap, "--unshare-all", "--unshare-user", "--cap-drop", "ALL"]
        arguments += ["--die-with-parent", "--new-session", "--hostname", "jail"]
        if "--disable-userns" in known:
            arguments.append("--disable-userns")
        arguments += [*mounts, "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]
        if self._scratch:
            arguments += ["--bind", str(self._scratch), SCRATCH]
        elif "--size" in known:  # Without a size, it would be a way round the memory cap.
            arguments += ["--size", str(SCRATCH_BYTES), "--tmpfs", SCRATCH]
        cwd = f"{SCRATCH}/{_WORK}" if self._scratch else os.getcwd()
        arguments += ["--remount-ro", "/dev", "--chdir", cwd]
        for name, value in (_ENVIRONMENT | {"PATH": self._path}).items():
            arguments += ["--setenv", name, value]
        return [*arguments, "--"]

    def _probe(self) -> None:
        """Otherwise a jail that cannot start would be graded as an agent that crashes."""
        limit = str(self._spec.jail_memory_mb << 10)
        result = self._try([*self._jail, "/bin/sh", "-c", _LIMITS, limit, "/bin/sh", "-c", ":"])
        if result.returncode:
            said = shorten(" ".join(result.stderr.split()), 400) or f"status {result.returncode}"
            raise AgentError(
                f"--jail: bubblewrap cannot start ({said}). It needs unprivileged user namespaces, "
                "which a container or AppArmor may forbid; see docs/jail.md. The agent was not run."
            )

    def _try(self, argv: list[str]) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                argv,
                env={},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_PROBE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            reason = f"no answer in {_PROBE_SECONDS} s"
        except OSError as cause:
            reason = str(cause.strerror)
        raise AgentError(f"--jail: {self._bwrap} cannot be run: {reason}. The agent was not run.")


def _find_bubblewrap() -> str:
    if found := shutil.which("bwrap"):
        return os.path.abspath(found)
    fix = "Install the package bubblewrap" if sys.platform == "linux" else "Run it on Linux"
    raise AgentError(f"--jail needs bubblewrap, and bwrap is not on the PATH. {fix}.")
