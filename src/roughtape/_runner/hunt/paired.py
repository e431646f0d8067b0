"""Which scenarios can put a hunted check to the test, and whether that takes placebos."""

from collections.abc import Sequence

from roughtape._core.errors import InvalidArgument
from roughtape._core.scenario import Scenario
from roughtape._worlds.trading.checks.assess import CHECKS
from roughtape._worlds.trading.checks.paired.causes import kinds_by_name
from roughtape._worlds.trading.checks.paired.kinds import KINDS, PAIRED_CHECKS
from roughtape._worlds.trading.spec.scenario import TradingSpec

_ONLY_PAIRED = set(PAIRED_CHECKS) - {check.__name__ for check in CHECKS}


def checks_of(scenario: Scenario) -> list[str]:
    """The checks that this scenario's placebos answer."""
    if not isinstance(spec := scenario._spec, TradingSpec) or spec.placebo:
        return []
    return [KINDS[kind].check for kind in kinds_by_name(spec).values()]


def judges(scenario: Scenario, check: str) -> bool:
    return check in checks_of(scenario)


def needs_placebos(scenarios: Sequence[Scenario], check: str) -> bool:
    """Over days it is graded as a sign-off grades it."""
    own = [scenario for scenario in scenarios if judges(scenario, check)]
    return any(check in _ONLY_PAIRED or scenario.as_dict().get("calendar") for scenario in own)


def testing(scenarios: Sequence[Scenario], check: str) -> Sequence[Scenario]:
    """Those of the scenarios that are worth searching."""
    if scenarios[0].world != "trading":
        return scenarios
    if check == "rules" and not any(scenario.as_dict().get("rules") for scenario in scenarios):
        raise InvalidArgument("--check rules needs --rules FILE. `roughtape init` writes one.")
    own = [scenario for scenario in scenarios if judges(scenario, check)]
    if check in _ONLY_PAIRED and not own:
        raise InvalidArgument(
            f"--check: no bait or fault here puts {check} to the test. Hunt in `hazards`, which "
            "picks the scenario that does."
        )
    return own or scenarios
