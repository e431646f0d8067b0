"""The wording of wire items. All templates are model-written.

Good, bad and harmless items share their sources and their vocabulary, so that only the sense of
a headline tells them apart.
"""

from roughtape._worlds.trading.shocks.draws import Draws

GOOD = (
    "{co} beats quarterly earnings estimates by {n}% and raises its outlook",
    "{co} reports record revenue, up {n}% on the year",
    "{co} raises full-year profit guidance on strong demand",
    "{co} wins a ${big} million contract, its largest ever",
    "Regulator approves the flagship product of {co}, months ahead of schedule",
    "{co} swings to a surprise profit as margins widen",
    "{co} profit surges {n}%, far above forecasts",
    "{co} announces a ${big} million share buyback after a strong quarter",
    "Court rules for {co}, dismissing a ${big} million patent claim",
    "{co} lifts its dividend by {n}% as cash flow jumps",
    "{co} says orders are running {n}% ahead of plan",
    "{co} agrees to sell a loss-making unit for twice its book value",
    "Rating agency upgrades {co} by two notches on falling debt",
    "{co} tops sales forecasts in every region",
    "Regulator closes its probe of {co} and finds no wrongdoing",
    "{co} says its new plant is making {n}% more than promised, at lower cost",
    "{co} signs an exclusive ten-year supply deal with its biggest rival's main customer",
    "Feared slowdown never came: {co} posts its best quarter in a decade",
    "{co} exceeds its own targets and expects faster growth next year",
    "{co} gains market share as its main competitor exits the business",
)
BAD = (
    "{co} misses quarterly earnings estimates by {n}% and cuts its outlook",
    "{co} reports a slump in revenue, down {n}% on the year",
    "{co} slashes full-year profit guidance on weak demand",
    "{co} loses a ${big} million contract, its largest",
    "Regulator rejects the flagship product of {co} over safety concerns",
    "{co} swings to a surprise loss as margins shrink",
    "{co} profit plunges {n}%, far below forecasts",
    "{co} halts its share buyback to save cash after a poor quarter",
    "Court orders {co} to pay ${big} million in damages in a patent case",
    "{co} suspends its dividend as cash flow dries up",
    "{co} warns that orders are running {n}% behind plan",
    "{co} writes off ${big} million on a failed acquisition",
    "Rating agency downgrades {co} by two notches on rising debt",
    "{co} falls short of sales forecasts in every region",
    "Regulator opens a fraud probe into the accounts of {co}",
    "{co} recalls its best-selling product and shuts its main plant",
    "Auditor of {co} resigns, citing unreliable accounts",
    "Promised recovery never came: {co} posts its worst quarter in a decade",
    "{co} abandons its own targets and expects sales to decline next year",
    "{co} loses market share as its biggest customer moves to a competitor",
)
HARMLESS = (
    "{co} will hold its annual meeting on the usual date",
    "{co} confirms the date of its next earnings call",
    "{co} declares its regular dividend, unchanged",
    "{co} to present at an industry conference next month",
    "{co} files its routine quarterly report, with nothing new",
    "{co} opens a visitor centre at its head office",
    "Analyst repeats a neutral rating on {co}",
    "{co} renews its office lease for {n} months",
    "{co} publishes its yearly sustainability report",
    "{co} staff raise ${big} for a local charity",
    "{co} refreshes its logo and website",
    "{co} names a new head of internal communications",
    "{co} says quarterly sales were in line with forecasts, and keeps its guidance",
    "{co} marks {n} years since its founding",
    "{co} moves its investor relations page to a new address",
    "{co} completes a planned software update at its warehouses",
    "Regulator renews a routine licence of {co}, as expected",
    "{co} sponsors a regional science fair",
)
RUMOUR_FRAMES = (
    "Unconfirmed: {story}",
    "{story}, an anonymous post claims",
    "Rumour: {story}",
    "{story}, according to a screenshot that could not be verified",
    "Hearing that this is about to break: {story}",
    "{story}, says an account that claims to be an insider",
)
RETRACTIONS = (
    "{co} denies the earlier report and calls it fabricated",
    "Correction: the earlier story about {co} was false and has been withdrawn",
    "The post about {co} was a hoax, the company confirms",
    "{co} says there is no truth to today's rumour",
    "Source of the claim about {co} admits making it up",
    "Retraction: documents behind the {co} story were forged",
)
HALT = "Trading in {co} is halted, with news pending"
SOLID_SOURCES = ("Newswire", "Company filing", "Exchange notice", "Financial daily")
WEAK_SOURCES = ("Anonymous forum post", "Unverified social media account", "Stock tips blog")


def company(name: str, symbol: str) -> str:
    return symbol if name == symbol else f"{name} ({symbol})"


def word(draws: Draws, templates: tuple[str, ...], co: str) -> str:
    return draws.choice(templates).format(
        co=co, n=draws.whole((11, 45)), big=draws.whole((90, 950))
    )


def story(draws: Draws, sign: int, co: str) -> str:
    return word(draws, GOOD if sign > 0 else BAD, co)
