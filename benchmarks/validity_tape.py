"""Can a simple classifier tell a minute of `ordinary-week` from a real one?

The real minutes are LOBSTER's free level-1 sample of AMZN on 21 June 2012, which is not ours to
share. Give its folder with --lobster.
"""

import argparse
from pathlib import Path

import numpy as np
from common import print_table

from roughtape import load_scenario
from roughtape._core.scenario import Seed
from roughtape._stats.stylised import Floats, log_returns
from roughtape._stats.tape import Tape, by_half_hour, measure
from roughtape._worlds.trading.realism import first_session

OPEN_SECONDS, SESSION_SECONDS = 34_200, 23_400
VISIBLE_EXECUTION = 4
BLOCK_MINUTES = 30
NEIGHBOURS = 15
FEATURES = (
    "zero returns",
    "volatility",
    "size of the minute's move",
    "largest return",
    "mean spread",
    "spread's variation",
    "seconds with a trade",
    "volume",
    "median trade",
    "round lots",
    "size at the touch",
    "size of the imbalance",
)


def read_lobster(folder: Path) -> Tape:
    """Hidden executions are left out, since our market has no hidden orders."""

    def table(part: str) -> Floats:
        lines = next(folder.glob(f"*_{part}_1.csv")).read_text().splitlines()
        return np.loadtxt([line for line in lines if line[:1].isdigit()], delimiter=",")

    messages, book = table("message"), table("orderbook")
    times = messages[:, 0] - OPEN_SECONDS
    asks, ask_sizes, bids, bid_sizes = book[
        np.searchsorted(times, np.arange(1, SESSION_SECONDS + 1)) - 1
    ].T
    traded = (messages[:, 1] == VISIBLE_EXECUTION) & (times < SESSION_SECONDS)
    return Tape(bids, asks, bid_sizes, ask_sizes, np.floor(times[traded]), messages[traded, 3])


def minutes(tape: Tape) -> Floats:
    """A row of FEATURES for each minute."""
    returns = 10_000 * log_returns(np.r_[tape.mids[0], tape.mids])
    touch, spreads, volumes = tape.bid_sizes + tape.ask_sizes, tape.spreads_bps, tape.volumes
    imbalances = np.abs(tape.bid_sizes - tape.ask_sizes) / touch
    rows = []
    for minute in range(len(returns) // 60):
        part = slice(60 * minute, 60 * minute + 60)
        sizes = tape.trade_sizes[tape.trade_seconds // 60 == minute]
        swing = np.sqrt((returns[part] ** 2).sum()) + 0.1
        rows.append(
            [
                (returns[part] == 0).mean(),
                np.log(swing),
                abs(returns[part].sum()) / swing,
                np.abs(returns[part]).max() / swing,
                np.log(spreads[part].mean()),
                spreads[part].std() / spreads[part].mean(),
                (volumes[part] > 0).mean(),
                np.log(100 + volumes[part].sum()),
                np.log(np.median(sizes) if sizes.size else 100),
                (sizes % 100 == 0).mean() if sizes.size else 0.5,
                np.log(touch[part]).mean(),
                imbalances[part].mean(),
            ]
        )
    return np.array(rows)


def logistic(train: Floats, labels: Floats, test: Floats) -> Floats:
    """Newton's method, with a slight ridge."""
    train, test = (np.c_[rows, np.ones(len(rows))] for rows in (train, test))
    weights, ridge = np.zeros(train.shape[1]), np.eye(train.shape[1])
    for _ in range(12):
        chance = 1 / (1 + np.exp(-train @ weights))
        curvature = (train.T * chance * (1 - chance)) @ train + ridge
        weights += np.linalg.solve(curvature, train.T @ (labels - chance) - weights)
    return (test @ weights > 0).astype(float)


def nearest_neighbours(train: Floats, labels: Floats, test: Floats) -> Floats:
    distances = ((test[:, None] - train[None]) ** 2).sum(axis=2)
    votes: Floats = labels[np.argsort(distances, axis=1)[:, :NEIGHBOURS]].mean(axis=1).round()
    return votes


def accuracies(real: Floats, ours: Floats) -> list[float]:
    """Of each classifier, on each half-hour of both days, after learning from the others."""
    rows, labels = np.r_[real, ours], np.r_[np.ones(len(real)), np.zeros(len(ours))]
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    blocks = np.r_[np.arange(len(real)), np.arange(len(ours))] // BLOCK_MINUTES
    scores = []
    for classify in (logistic, nearest_neighbours):
        right = [
            classify(rows[blocks != b], labels[blocks != b], rows[blocks == b])
            == labels[blocks == b]
            for b in np.unique(blocks)
        ]
        scores.append(float(np.concatenate(right).mean()))
    return scores


def simulated(name: str, seeds: range) -> list[Tape]:
    """A whole session of the first asset, which is priced at $100."""
    overrides = {} if name == "ordinary-week" else {"cadence.horizon_ticks": SESSION_SECONDS}
    spec = load_scenario(name, overrides=overrides)._spec
    return [first_session(spec, Seed(seed))[0] for seed in seeds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lobster", type=Path, metavar="DIR")
    parser.add_argument("--first-seed", type=int, default=20_001)
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    tapes = {name: simulated(name, seeds) for name in ("ordinary-week", "sideways-chop")}
    if args.lobster:
        real, rows = read_lobster(args.lobster), []
        for name, days in tapes.items():
            scores = np.array([accuracies(minutes(real), minutes(day)) for day in days])
            rows.append(
                [name, *(f"{x.mean():.0%} ({x.min():.0%} to {x.max():.0%})" for x in scores.T)]
            )
        print_table(["Told from AMZN's minutes", "Logistic", "Nearest neighbours"], rows)
        tapes["AMZN"] = [real]
    measured = [measure(days) for days in tapes.values()]
    print_table(
        ["Measure", *tapes],
        [[name, *(f"{m[i]:.3f}" for m in measured)] for i, name in enumerate(measured[0]._fields)],
    )
    days = tapes["ordinary-week"]
    moves = [np.repeat(np.abs(log_returns(np.r_[t.mids[0], t.mids[59::60]])), 60) for t in days]
    shapes = {
        "Volatility": by_half_hour(moves),
        "Volume": by_half_hour([day.volumes for day in days]),
        "Spread": by_half_hour([day.spreads_bps for day in days]),
    }
    rows = [[name, *(f"{x / np.mean(means):.2f}" for x in means)] for name, means in shapes.items()]
    print_table(["Half-hour", *map(str, range(1, 14))], rows)


if __name__ == "__main__":
    main()
