"""A default sign-off of a scripted agent, beside finkyagents' flash-crash, and its size on disk."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import ask, cost_of, parser, print_table, roughtape
from trading_speed import FIND

EXAMPLES = Path(__file__).parents[1] / "examples"


def main() -> None:
    peer = parser(__doc__).parse_args().peer_python
    peers_file = str(Path(ask(peer, FIND)) / "scenarios" / "flash-crash.toml")
    with tempfile.TemporaryDirectory() as folder:
        (idle := Path(folder, "idle.py")).write_text("def decide(observation):\n    return []\n")
        finky = [str(Path(peer).with_name("finky")), "run", peers_file, "--agent", str(idle)]
        out, bot = Path(folder, "signoff"), EXAMPLES / "classic_bot.py"
        signoff = roughtape("signoff", "--agent", bot, "--rules", bot.with_suffix(".toml"))
        commands = [*finky, "--out", folder], [*signoff, "--jobs", "1", "--out", str(out)]
        # Both take minutes, so they run at the same time, and meet the same conditions.
        with ThreadPoolExecutor() as pool:
            theirs, ours = pool.map(cost_of, commands)
        size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    ratio = ours.cpu_s / theirs.cpu_s
    print_table(
        ["A sign-off's CPU", "finkyagents' `flash-crash`", "Ratio", "Largest process", "On disk"],
        [
            [
                f"{ours.cpu_s:.0f} s",
                f"{theirs.cpu_s:.0f} s",
                f"{ratio:.2f}",
                f"{ours.peak_mb:.0f} MB",
                f"{size / 1e6:.0f} MB",
            ]
        ],
    )


if __name__ == "__main__":
    main()
