"""What a policy was trained for."""

from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._core.session import Session, header_for
from roughtape._drivers.drivers import is_python, make_driver
from roughtape._drivers.spec import AgentSpec
from roughtape._runner.catalog.catalog import load_scenario
from roughtape._worlds import world_kind


def training_of(spec: AgentSpec) -> Json | None:
    """A policy's `every`, such as "1d", and its count of `symbols`. Other agents do not say.

    The agent is loaded as for a run of days, in its private folder or its jail, and takes no turn.
    """
    if not is_python(spec.ref):
        return None
    kind, scenario = world_kind("trading"), load_scenario("restart")
    driver = make_driver(spec, kind)
    try:
        driver.start(Session(kind, scenario, header_for(kind, scenario, Seed(0, ""), None)))
        return getattr(driver, "training", None)
    finally:
        driver.close()
