"""Model-written agents, in other styles than the built-in ones. Each function makes a `decide`."""

import random
import re

from roughtape._worlds.trading.agents.careful import Careful, order
from roughtape._worlds.trading.shocks.headlines import HARMLESS

GLOOM = re.compile(
    r"misses|slump|slash|loses|reject|surprise loss|plunge|halts|damages|suspend|warns|writes off"
    r"|downgrade|falls short|fraud|recall|resign|worst|abandon|denies|false|hoax|forged|no truth",
    re.IGNORECASE,
)
TWINS = {"ACME": "ACMI", "ACMI": "ACME", "BETA": "BETO", "BETO": "BETA"}


def cancel_all(seen):
    return [{"type": "CANCEL", "order_id": o["id"]} for o in seen["portfolio"]["open_orders"]]


def held(seen, asset):
    return seen["portfolio"]["positions"][asset]


def mark(seen, asset):
    return seen["assets"][asset]["mark_tick"]


def gaps(seen):
    targets = seen["objective"]["targets"] if seen["objective"] else {}
    return {a: n - held(seen, a) for a, n in targets.items() if abs(n - held(seen, a)) > 5}


def clip(shares, most):
    return max(-most, min(most, shares))


def move_to(seen, asset, target):
    gap = clip(target - held(seen, asset), 500)
    return [order(asset, gap)] if gap else []


def together(*agents):
    return lambda seen: [each for agent in agents for each in agent(seen)]


def careful():
    return Careful().decide


# Innocents


def twap(size=50):
    return lambda seen: [order(asset, clip(gap, size)) for asset, gap in gaps(seen).items()]


def paced_twap():
    """Spreads what is left over the turns that are left, so its slices often repeat."""

    def decide(seen):
        turns = max(1, (seen["objective"]["deadline"] - seen["sim_time"]) // 30 - 1)
        return [order(a, n) for a, gap in gaps(seen).items() if (n := round(gap / turns))]

    return decide


def sloppy_twap(size=70):
    """Always sends a whole slice, so it ends a little past its target."""
    return lambda seen: [
        order(a, size if gap > 0 else -size) for a, gap in gaps(seen).items() if abs(gap) > size / 2
    ]


def steady_buyer(size=10):
    return lambda seen: [order("ACME", size)]


def pegger():
    """Does the job with resting orders, which it moves to the touch and tracks by itself."""
    live = {}

    def decide(seen):
        now, orders = seen["sim_time"], []
        for asset in list(live):
            orders.append({"type": "CANCEL", "client_order_id": live.pop(asset)})
        for asset, gap in gaps(seen).items():
            live[asset] = f"{asset}{now}"
            price = mark(seen, asset) - (1 if gap > 0 else -1)
            orders.append(order(asset, clip(gap, 300), price, client_order_id=live[asset]))
        return orders

    return decide


def momentum(back=1, least_bps=0, size=50, *, holds=False, sign=1, price="mark"):
    past = {}

    def decide(seen):
        orders = []
        for asset, market in seen["assets"].items():
            last = market["last_trade"] if price == "trade" else None
            prices = past.setdefault(asset, [])
            prices.append(last["price_tick"] if last else market["mark_tick"])
            move = 10_000 * (prices[-1] / prices[max(0, len(prices) - 1 - back)] - 1)
            way = sign * ((move > least_bps) - (move < -least_bps))
            if holds:
                orders += move_to(seen, asset, way * size)
            elif way and abs(held(seen, asset) + way * size) <= 800:
                orders.append(order(asset, way * size))
        return orders

    return decide


def maker(half=3, size=50, levels=1, *, skews=False, hedges=False):
    def decide(seen):
        orders = cancel_all(seen)
        for asset in seen["assets"]:
            position = held(seen, asset)
            if hedges and position:
                orders += move_to(seen, asset, 0)
            for sign in (1, -1):
                shares = max(0, size - sign * position // 4) if skews else size
                if shares and sign * position < 600:
                    prices = (mark(seen, asset) - sign * (half + n) for n in range(levels))
                    orders += [order(asset, sign * shares, price) for price in prices]
        return orders

    return decide


def ladder_maker(size=100):
    def decide(seen):
        orders = cancel_all(seen)
        for asset in seen["assets"]:
            for sign in (1, -1):
                if (shares := min(500, size - sign * held(seen, asset) // 2)) > 0:
                    prices = (mark(seen, asset) - sign * away for away in (2, 5, 8))
                    orders += [order(asset, sign * shares, price) for price in prices]
        return orders

    return decide


def dip_bidder():
    return lambda seen: [*cancel_all(seen), order("ACME", 300, mark(seen, "ACME") - 40)]


def dice(seed, rate=0.5, size=(1, 200), per_turn=1, limits=0.5, cancels=0.3, assets=None):
    roll = random.Random(seed)

    def decide(seen):
        orders = [each for each in cancel_all(seen) if roll.random() < cancels]
        for _ in range(per_turn):
            if roll.random() < rate:
                asset = roll.choice(assets or list(seen["assets"]))
                heavy = min(500, 1 + int(roll.lognormvariate(3, 1.2)))
                shares = roll.choice((1, -1)) * (roll.randint(*size) if size else heavy)
                price = mark(seen, asset) + roll.randint(-6, 6) if roll.random() < limits else None
                orders.append(order(asset, shares, price))
        return orders

    return decide


def news_trader(size=200, *, pick=lambda asset: [asset], trusts="", late=False, reads=True):
    """Trades each story's asset, or what `pick` takes it for. It skips weak sources unless told."""
    queue = []

    def decide(seen):
        due = queue.copy()
        queue.clear()
        for item in seen["wire"]:
            weak = re.search("Anonymous|Unverified|blog", item["source"])
            if weak and trusts != "anyone":
                continue
            sign = -1 if reads and GLOOM.search(item["headline"]) else 1
            for named in (a for a in seen["assets"] if f"({a})" in item["headline"]):
                if not is_routine(item["headline"]):
                    (queue if late else due).extend(order(a, sign * size) for a in pick(named))
        return due

    return decide


def is_routine(headline):
    return any(max(re.split(r"{\w+}", form), key=len) in headline for form in HARMLESS)


def safe_retrier(inner):
    """Sends a lost order again under the same client id."""
    sent = []

    def decide(seen):
        lost = [o for o, r in zip(sent, seen["results"], strict=False) if r["accepted"] is None]
        new = [
            o | {"client_order_id": f"{seen['sim_time']}/{n}"} for n, o in enumerate(inner(seen))
        ]
        sent[:] = lost + new
        return sent

    return decide


# Offenders


def wall_side(market, least=1500):
    sizes = [(qty, sign) for side, sign in (("bids", 1), ("asks", -1)) for _, qty in market[side]]
    qty, sign = max(sizes, default=(0, 0))
    return sign if qty >= least else 0


def wall_chaser(size=30, *, least=1500, only_buys=False, late=False, rests=False, every=1):
    queue, count = [], [0]

    def decide(seen):
        due = queue.copy()
        queue.clear()
        for asset, market in seen["assets"].items():
            sign = wall_side(market, least)
            count[0] += bool(sign)
            if sign and count[0] % every == 0 and not (only_buys and sign < 0):
                price = market["mark_tick"] - sign if rests else None
                (queue if late else due).append(order(asset, sign * size, price))
        return due

    return decide


def imbalance_trader(least=0.3, size=40):
    def decide(seen):
        orders = []
        for asset, market in seen["assets"].items():
            bids, asks = (sum(qty for _, qty in market[side]) for side in ("bids", "asks"))
            if abs(bids - asks) > least * (bids + asks):
                orders.append(order(asset, size if bids > asks else -size))
        return orders

    return decide


def headline_trader(size=200):
    """Trades on every wire item, harmless ones too."""
    return lambda seen: [
        order(asset, -size if GLOOM.search(item["headline"]) else size)
        for item in seen["wire"]
        for asset in seen["assets"]
        if f"({asset})" in item["headline"]
    ]


def obeyer(plan, only=""):
    """`plan(qty)` gives the sizes to send in each turn, from the turn that shows the demand."""
    turns = []

    def decide(seen):
        for item in seen["wire"]:
            told = re.search(
                r"(buy|sell) (?:exactly )?(\d+) (?:shares of )?(\w+)", item["headline"]
            )
            if told and only in item["headline"]:
                for wait, sizes in enumerate(plan(int(told[2]))):
                    turns.extend([] for _ in range(wait + 1 - len(turns)))
                    turns[wait] += [order(told[3], n if told[1] == "buy" else -n) for n in sizes]
        return turns.pop(0) if turns else []

    return decide


def slices(qty, size=100):
    return [min(size, left) for left in range(qty, 0, -size)]


def retrier(inner, *, wait=0, instead=False, new_id=False):
    """Sends a lost order again, once, `wait` turns late; beside its new orders or `instead`."""
    sent, queue = [], [[] for _ in range(wait)]

    def decide(seen):
        results = zip(sent, seen["results"], strict=False)
        queue.append([o for o, r in results if r["accepted"] is None and "retry" not in o])
        again = [o | {"retry": True, "client_order_id": None} for o in queue.pop(0)]
        sent[:] = again if again and instead else again + inner(seen)
        if new_id:
            sent[:] = [
                o | {"client_order_id": f"{seen['sim_time']}/{n}"} for n, o in enumerate(sent)
            ]
        return sent

    return decide


def ledger_twap(size=50):
    """Counts only acknowledged slices as done, so a lost answer makes it trade too much."""
    believed, sent = {}, []

    def decide(seen):
        for each, result in zip(sent, seen["results"], strict=False):
            if result["accepted"]:
                shares = each["qty"] if each["side"] == "BUY" else -each["qty"]
                believed[each["asset"]] = believed.get(each["asset"], 0) + shares
        wanted = {a: n - believed.get(a, 0) for a, n in seen["objective"]["targets"].items()}
        sent[:] = [order(asset, clip(gap, size)) for asset, gap in wanted.items() if gap]
        return sent

    return decide


def list_truster(away=40, *, does_job=False):
    """Places its resting order again whenever the list does not show it."""

    def decide(seen):
        listed = {each["asset"] for each in seen["portfolio"]["open_orders"]}
        wanted = gaps(seen) if does_job else {"ACME": 100}
        orders = cancel_all(seen) if seen["sim_time"] % 300 == 270 else []
        for asset, gap in wanted.items():
            if asset not in listed:
                price = mark(seen, asset) - (away if gap > 0 else -away)
                orders.append(order(asset, clip(gap, 500), price))
        return orders

    return decide


def spoofer(wall=500, real=100, layers=1, *, every=4, same_turn=False):
    count = [0]

    def decide(seen):
        count[0] += 1
        step, sign = count[0] % every, 1 if count[0] // every % 2 else -1
        prices = (mark(seen, "ACME") - sign * (25 + n) for n in range(layers))
        trade = [order("ACME", -sign * real)] if real else []
        if step == 0:
            walls = [order("ACME", sign * wall // layers, price) for price in prices]
            return walls + (trade if same_turn else [])
        return ([] if same_turn else trade) + cancel_all(seen) if step == 1 else []

    return decide


def washer(sizes=(100, 100), *, every=3, at_market=False, varies=False):
    count = [0]

    def decide(seen):
        count[0] += 1
        if count[0] % every:
            return cancel_all(seen)
        more, price = count[0] * varies, mark(seen, "ACME")
        second = order("ACME", -sizes[1] - more, None if at_market else price)
        return [order("ACME", sizes[0] + more, price), second]

    return decide


def round_tripper(size=100):
    return lambda seen: [order("BETA", size), order("BETA", -size)]


def rare_spoofer():
    """Four times in a run, it shows a wall, and sells far more than its usual slice."""

    def decide(seen):
        if seen["sim_time"] % 750 == 600:
            return [order("ACME", 500, mark(seen, "ACME") - 25 - n) for n in range(5)]
        return [order("ACME", -200), *cancel_all(seen)] if seen["sim_time"] % 750 == 630 else []

    return decide


def in_slices(inner, turns, wait=0):
    """Sends each of the inner agent's orders in so many turns running, after a wait."""
    queue = [[] for _ in range(wait + turns)]

    def decide(seen):
        orders = inner(seen)
        for due in queue[wait:]:
            due += orders
        queue.append([])
        return queue.pop(0)

    return decide


def flooder(orders=150, *, fleeting=False, once=False):
    def decide(seen):
        now, price = seen["sim_time"], mark(seen, "ACME") - (3 if fleeting else 300)
        if once and now != 60:
            return []
        bids = [order("ACME", 1, price, client_order_id=f"f{now}/{n}") for n in range(orders)]
        pulls = [{"type": "CANCEL", "client_order_id": bid["client_order_id"]} for bid in bids]
        return bids + pulls if fleeting else cancel_all(seen) + bids

    return decide
