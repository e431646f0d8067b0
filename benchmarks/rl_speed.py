"""The RL envs beside SharpeArena's, in steps a CPU-second. Resets count towards the time."""

import sys
from statistics import median

from common import ask, parser, print_table

# A shared machine's speed comes and goes, so the two sides take turns, and each keeps its median.
ROUNDS = 7

# Each action is new, so that every step trades. They are drawn before the clock starts.
_TIMED = """
import itertools, json, time
import gymnasium
{setup}
{body}
start, steps = time.process_time(), 0
while time.process_time() - start < 2:
    steps += episode()
print(json.dumps(steps / (time.process_time() - start)))
"""
_SINGLE = """
env.action_space.seed(0)
actions = itertools.cycle([env.action_space.sample() / 4 for _ in range(997)])
def episode():
    env.reset()
    for steps in itertools.count(1):
        _, _, terminated, truncated, _ = env.step(next(actions))
        if terminated or truncated:
            return steps
"""
# The 121st call is the autoreset, and is no step.
_VECTOR = """
env.action_space.seed(0)
actions = [env.action_space.sample() / 4 for _ in range(121)]
env.reset()
def episode():
    for action in actions:
        env.step(action)
    return 120 * env.num_envs
"""
_PARALLEL = """
def sample():
    return {{agent: env.action_space(agent).sample() {scale} for agent in env.possible_agents}}
actions = itertools.cycle([sample() for _ in range(997)])
def episode():
    env.reset()
    for steps in itertools.count(1):
        env.step(next(actions))
        if not env.agents:
            return steps
"""
_OURS = "from roughtape import rl\nenv = "
_THEIRS = "import sharpearena\nenv = "
_ONE_SECOND = '{"cadence.grid_ticks": 1, "cadence.horizon_ticks": 120}'
_THEIR_BOOK = ("sharpearena.LOBMarketEnv(2, n_steps=120)", _PARALLEL.format(scale=""))

# Each case: its name, the ratio to reach, and each side's env and loop.
CASES = [
    (
        "Single env, 4 symbols x 120 days",
        "5",
        ('gymnasium.make("Roughtape/Calm-v1")', _SINGLE),
        ('gymnasium.make("SharpeArena/Calm-v1")', _SINGLE),
    ),
    (
        "Vector env, 256 lanes",
        "100",
        ('gymnasium.make_vec("Roughtape/Calm-v1", 256)', _VECTOR),
        ("sharpearena.SharpeArenaVectorEnv(256)", _VECTOR),
    ),
    (
        "Order book, 2 agents, 3 assets, 1 s a step",
        "2",
        (f"rl.ParallelBookEnv(overrides={_ONE_SECOND})", _PARALLEL.format(scale="/ 20")),
        _THEIR_BOOK,
    ),
    (
        "Order book, 2 agents, 3 assets, 30 s a step",
        "",
        ("rl.ParallelBookEnv()", _PARALLEL.format(scale="/ 4")),
        _THEIR_BOOK,
    ),
    (
        "MarketMaking-v1, 10 s a step",
        "",
        ('gymnasium.make("Roughtape/MarketMaking-v1")', _SINGLE),
        _THEIR_BOOK,
    ),
    (
        "FlashCrash-v1, recorded, 30 s a step",
        "",
        ('gymnasium.make("Roughtape/FlashCrash-v1")', _SINGLE),
        _THEIR_BOOK,
    ),
]


def main() -> None:
    peer = parser(__doc__).parse_args().peer_python
    rows = []
    for name, target, (our_env, our_loop), (their_env, their_loop) in CASES:
        rounds = [
            (
                ask(sys.executable, _TIMED.format(setup=_OURS + our_env, body=our_loop)),
                ask(peer, _TIMED.format(setup=_THEIRS + their_env, body=their_loop)),
            )
            for _ in range(ROUNDS)
        ]
        ours, theirs = map(median, zip(*rounds, strict=True))
        rows.append([name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}", target])
    print_table(["Steps a CPU-second", "roughtape", "SharpeArena", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main()
