"""One run's private files, and the environment in which its bot is started."""

import os
import shlex
import shutil
import site
import sys
from collections.abc import Sequence
from pathlib import Path

import certifi

from roughtape._core.jsonio import encode
from roughtape._drivers.alpaca import certificates, hook
from roughtape._drivers.alpaca.folder import copy_folder
from roughtape._drivers.alpaca.hook import shared
from roughtape._drivers.alpaca.hosts import ALPACA_HOSTS, LOOPBACK, AllowedHost
from roughtape._drivers.alpaca.keys import with_dummy_keys
from roughtape._drivers.process.child import agent_environment

# Where the broker answers for Alpaca's hosts, and where the variables send a client.
BROKER_TLS = ("127.77.0.1", 443)
BROKER_PLAIN = (LOOPBACK, 27182)
# Outside any venv, which may not be there for the sandbox.
PYTHON = os.path.realpath(sys.executable)

_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "ws_proxy", "wss_proxy", "socks_proxy")
# These lead out of the private home.
_HOME_FOLDERS = ("xdg_cache_home", "xdg_data_home", "xdg_state_home", "xdg_runtime_dir")
_TRUST_LISTS = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_DEFAULTS = {
    # Their idle threads spin for a while, which looks like work.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_SLEEP = """import sys, time
units = {"s": 1, "m": 60, "h": 3600, "d": 86400}
time.sleep(sum(float(word.rstrip("smhd")) * units.get(word[-1], 1) for word in sys.argv[1:]))"""


class Workspace:
    """Under `root`: `copy` of the bot's `folder`, `scratch` for /tmp, and what `hook` reads."""

    def __init__(self, root: Path, folder: Path, allowed: Sequence[AllowedHost]) -> None:
        self.folder, self.allowed = folder, allowed
        self.copy, self.scratch, self.hook = root / "bot", root / "tmp", root / "hook"
        self.left_out = copy_folder(folder, self.copy)
        for path in (self.scratch, self.hook / "home", self.hook / "bin"):
            path.mkdir(parents=True)
        far = dict.fromkeys(host.name for host in allowed if not host.is_loopback)
        # The loopback address that stands for each host.
        self.names = (
            dict.fromkeys(ALPACA_HOSTS, BROKER_TLS[0])
            | {name: f"127.78.{n // 250}.{n % 250 + 1}" for n, name in enumerate(far)}
            | ({"::1": LOOPBACK} if any(host.name == "::1" for host in allowed) else {})
        )
        self.addresses = [BROKER_TLS, BROKER_PLAIN]
        self.addresses += [(self.names.get(host.name, LOOPBACK), host.port) for host in allowed]
        authority, self.tls = certificates.issue([*self.names, "localhost", LOOPBACK], root)
        (self.hook / shared.AUTHORITY_FILE).write_bytes(authority)
        public = Path(certifi.where()).read_bytes() if far else b""
        (self.hook / "trusted.pem").write_bytes(authority + public)
        (self.hook / shared.STACKS_FILE).touch()
        self._write_hook()
        _lend_uv_tools(self.hook / "home")

    def write_settings(self, start_ns: int, served_at: Sequence[tuple[str, int]]) -> None:
        """`served_at` says where each of `addresses` really is."""
        pairs = zip(self.addresses, served_at, strict=True)
        listeners = {f"{host}:{port}": real for (host, port), real in pairs}
        settings = {"start_ns": start_ns, "names": self.names, "listeners": listeners}
        (self.hook / shared.SETTINGS_FILE).write_bytes(encode(settings))

    def environment(self, hook_at: Path, scratch_at: Path, broker_port: int) -> dict[str, str]:
        """The paths are those by which the bot knows `hook` and `scratch`."""
        given = _DEFAULTS | with_dummy_keys(agent_environment())
        env = {k: v for k, v in given.items() if k.lower() not in (*_PROXIES, *_HOME_FOLDERS)}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each pass would compile the hook again.
        url = f"http://{LOOPBACK}:{broker_port}"
        for name, ours in (("PYTHONPATH", "site"), ("PATH", "bin")):
            env[name] = os.pathsep.join(filter(None, [str(hook_at / ours), env.get(name)]))
        return env | {
            shared.FOLDER_VARIABLE: str(hook_at),
            "HOME": str(hook_at / "home"),
            "TMPDIR": str(scratch_at),
            "PYTHONUSERBASE": site.getuserbase(),
            **dict.fromkeys(_TRUST_LISTS, str(hook_at / "trusted.pem")),
            "NODE_EXTRA_CA_CERTS": str(hook_at / shared.AUTHORITY_FILE),
            **dict.fromkeys(("APCA_API_BASE_URL", "APCA_API_DATA_URL", "APCA_API_STREAM_URL"), url),
        }

    def _write_hook(self) -> None:
        package = self.hook / "site" / "_roughtape_hook"
        source = Path(hook.__file__).parent
        shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
        package.chmod(0o700)
        for name in ("sitecustomize.py", "uvloop.py"):
            (package / name).rename(package.parent / name)
        # For a shell script that runs the bot in a loop.
        sleep = self.hook / "bin" / "sleep"
        sleep.write_text(f'#!/bin/sh\nexec {shlex.join([PYTHON, "-c", _SLEEP])} "$@"\n')
        sleep.chmod(0o700)


def _lend_uv_tools(home: Path) -> None:
    """Bots start Alpaca's MCP server with `uvx`, which looks in the home and then on the network.

    Each is linked by itself, since uv locks the folder that holds them.
    """
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    for kind in ("tools", "python"):
        (folder := home / ".local/share/uv" / kind).mkdir(parents=True)
        for installed in (data / "uv" / kind).glob("[!.]*"):
            (folder / installed.name).symlink_to(installed)
    (home / ".config/uv").mkdir(parents=True)
    (home / ".config/uv/uv.toml").write_text("offline = true\n")
