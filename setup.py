"""Compile the engine and the broker with mypyc. Without a C compiler they run interpreted."""

import os
import sys
from pathlib import Path

from setuptools import Extension, setup

# An agent's order passes through these, which cost more than the market itself if interpreted.
BROKER = [
    "src/roughtape/_worlds/trading/shares.py",
    "src/roughtape/_worlds/trading/shocks/outages.py",
    "src/roughtape/_worlds/trading/sim/account.py",
    "src/roughtape/_worlds/trading/sim/blotter.py",
    "src/roughtape/_worlds/trading/sim/broker.py",
    "src/roughtape/_worlds/trading/sim/exchange.py",
    "src/roughtape/_worlds/trading/sim/execution.py",
    "src/roughtape/_worlds/trading/sim/held.py",
    "src/roughtape/_worlds/trading/sim/links.py",
    "src/roughtape/_worlds/trading/sim/margin.py",
    "src/roughtape/_worlds/trading/sim/requests.py",
    "src/roughtape/_worlds/trading/sim/router.py",
    "src/roughtape/_worlds/trading/sim/tickets.py",
    "src/roughtape/_worlds/trading/sim/weights.py",
]


def engine_extensions() -> list[Extension]:
    from mypyc.build import mypycify

    sources = [str(path) for path in sorted(Path("src/roughtape/_engine").glob("[a-z]*.py"))]
    extensions: list[Extension] = mypycify(
        ["--config-file=", "--follow-imports=silent", *sources, *BROKER],
        opt_level="3",
        debug_level="0",
        group_name="roughtape._compiled",
    )
    for extension in extensions:
        extension.optional = True
        if os.name != "nt":
            # A fused multiply-add rounds differently from the interpreter's two steps.
            extension.extra_compile_args = [*extension.extra_compile_args, "-ffp-contract=off"]
        if sys.platform == "linux":
            # Lets gcc inline one engine function into another, and call Python directly.
            extension.extra_compile_args += ["-fno-semantic-interposition", "-fno-plt"]
    return extensions


# An installer runs this file several times, and mypyc is slow. These runs compile nothing.
METADATA_ONLY = {"dist_info", "egg_info", "sdist"}

setup(ext_modules=[] if sys.argv[1:2] and sys.argv[1] in METADATA_ONLY else engine_extensions())
