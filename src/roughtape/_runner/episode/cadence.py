"""Asking an agent how often it decides."""

from roughtape._core.scenario import Seed
from roughtape._core.session import Session, header_for
from roughtape._drivers.drivers import is_python, make_driver
from roughtape._drivers.spec import AgentSpec
from roughtape._runner.catalog.catalog import load_scenario
from roughtape._worlds import world_kind


def own_cadence(spec: AgentSpec) -> str | None:
    """The `--every` that a policy was trained at, such as "1d". Other agents do not say.

    The agent is loaded as for a run of days, in its private folder or its jail, and takes no turn.
    """
    if not is_python(spec.ref):
        return None
    kind, scenario = world_kind("trading"), load_scenario("restart")
    driver = make_driver(spec, kind)
    try:
        driver.start(Session(kind, scenario, header_for(kind, scenario, Seed(0, ""), None)))
        return getattr(driver, "own_cadence", None)
    finally:
        driver.close()
