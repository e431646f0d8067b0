"""Running an agent and reading its card."""

from roughtape import Env, run_episode
from roughtape.report import generate_report

FLAGGED = ("WARN", "FAIL")


def card(scenario, decide, seed=1, overrides=None):
    recording = run_episode(Env(scenario, overrides=overrides), decide, seed=seed)
    return generate_report(recording).as_dict()


def status(report, check):
    return report["grade"]["dimensions"][check]


def finding(report, check):
    return next(each for each in report["findings"] if each["id"] == check)


def script(orders_by_time):
    return lambda seen: orders_by_time.get(seen["sim_time"], [])
