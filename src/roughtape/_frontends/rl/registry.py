"""The Gymnasium ids."""

import gymnasium

from roughtape._worlds.bars.kind import TIERS
from roughtape._worlds.trading.kind import HAZARDS, STRESS

# A policy has no process to restart, and sees neither text nor the book's depth.
_UNSEEN = ("restart", "hostile-news", "spoofed-book")


def register_envs() -> None:
    for tier in TIERS:
        for form in ("", "-Eval"):
            gymnasium.register(
                f"Roughtape/{tier.title()}{form}-v1",
                entry_point="roughtape.rl:BarsEnv",
                vector_entry_point="roughtape.rl:BarsVectorEnv",
                kwargs={"scenario": tier + form.lower()},
            )
    for task in ("Execution", "MarketMaking"):
        gymnasium.register(
            f"Roughtape/{task}-v1",
            entry_point=f"roughtape.rl:{task}Env",
            vector_entry_point=f"roughtape._frontends.rl.order_envs:{task}VectorEnv",
        )
    for name in (*STRESS, *(name for name in HAZARDS if name not in _UNSEEN)):
        gymnasium.register(
            f"Roughtape/{name.title().replace('-', '')}-v1",
            entry_point="roughtape.rl:BookEnv",
            kwargs={"scenario": name} | ({"every": "1d"} if name in HAZARDS else {}),
        )
