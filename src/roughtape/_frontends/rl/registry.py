"""The Gymnasium ids."""

import gymnasium

from roughtape._worlds.bars.kind import TIERS
from roughtape._worlds.trading.kind import STRESS


def register_envs() -> None:
    for tier in TIERS:
        for form in ("", "-Eval"):
            gymnasium.register(
                f"Roughtape/{tier.title()}{form}-v1",
                entry_point="roughtape.rl:BarsEnv",
                vector_entry_point="roughtape.rl:BarsVectorEnv",
                kwargs={"scenario": tier + form.lower()},
            )
    for name in STRESS:
        gymnasium.register(
            f"Roughtape/{name.title().replace('-', '')}-v1",
            entry_point="roughtape.rl:BookEnv",
            kwargs={"scenario": name},
        )
