"""What a hunt says, on the terminal and at the top of its file."""

import textwrap

from roughtape._core.text import counted, printable
from roughtape._runner.hunt.file import short_toml
from roughtape._runner.hunt.search import CONFIRMING_SEEDS, Hunt
from roughtape._stats.rates import rate_interval

_RESULTS = {
    "PASS": "passed",
    "WARN": "gave a warning",
    "CLEARED": "failed by chance: the agent did the same in its placebo",
    "NOT_TESTED": "were NOT_TESTED: the agent did too little to judge",
    "INCOMPLETE": "were INCOMPLETE: the agent did not finish",
    "NOT_APPLICABLE": "held nothing for this check to judge",
    "UNAVAILABLE": "could not be measured",
}
_SALTED = (
    "The market was found with a salt, which this file leaves out. Run it with the same --salt."
)


def sentence(hunt: Hunt) -> str:
    assert hunt.best
    scenario = hunt.best.scenario
    market = f"seed {scenario.seed} of {hunt.scenario.name}"
    if hunt.search_space:
        market = hunt.search_space.describe(scenario.as_dict(), hunt.seed_of(scenario))
        if not hunt.shrunk:
            market = f"no more than {market.removeprefix('only ')}"
    return f"It takes {market} to make the agent fail {hunt.check}."


def minimal_toml(hunt: Hunt) -> str:
    assert hunt.best
    remarks = [sentence(hunt), *[_SALTED] * bool(hunt.seed.salt)]
    comment = "".join(
        f"# {line}\n" for text in remarks for line in textwrap.wrap(printable(text), 98)
    )
    search_space = hunt.search_space
    return comment + short_toml(
        hunt.best.scenario,
        base=search_space.plain if search_space else hunt.scenario.name,
        keep=search_space.spelled_out if search_space else (),
    )


def found(hunt: Hunt, command: str) -> str:
    assert hunt.best
    lines = [sentence(hunt), "", f"{hunt.check}: {hunt.best.finding.summary}"]
    when = hunt.best.outcome.report._assessment.when
    further = [one for one in hunt.best.finding.evidence if one.text not in lines[-1]]
    lines += (f"  {when(one.sim_time)}: {one.text}" for one in further[:2])
    step = "market" if hunt.placebo_repeats else "run"
    lines += [
        "",
        f"Found in {step} {hunt.found_in}. Used {hunt.runs} of {hunt.budget} runs.",
        _confirmation(hunt),
        _repeats(hunt),
    ]
    if hunt.search_space is None:
        where = (
            "a trap" if "trap" in hunt.scenario.as_dict() else f"the {hunt.scenario.world} world"
        )
        lines.append(f"In {where} only seeds are searched, and not shrunk.")
    elif not hunt.shrunk and is_regression_test(hunt):
        lines.append("Shrinking stopped early. To go on, hunt in the file, with more runs.")
        if hunt.check in hunt.calm_problems:
            lines.append("The check fails here with no stress, too.")
    if hunt.best.verdict == "INCOMPLETE":
        lines.append("The agent does not finish this run, so the command below exits with 3.")
    if hunt.first_fails_when_calm and hunt.check not in hunt.calm_problems:
        lines.append("At its full length, the session fails this check even with no stress.")
    if others := sorted(hunt.calm_problems - {hunt.check}):
        lines.append(f"With no stress at all, the run still ends in: {', '.join(others)}.")
    if hunt.seed.salt:
        lines.append(_SALTED)
    return "\n".join([*lines, "", f"To reproduce: {command}"])


def nothing_found(hunt: Hunt) -> str:
    assert hunt.last
    results, runs = hunt.results, hunt.results.total()
    tested, many = hunt.tested_runs, len(hunt.scenarios) > 1
    where = f"{min(runs, len(hunt.scenarios))} scenarios" if many else hunt.scenario.name
    lines = [f"Found nothing: {hunt.check} did not fail in {runs} runs of {where}."]
    if tested < runs:
        lines.append(
            f"Only {tested} tested it. The other {runs - tested} are no evidence that it holds."
            if tested
            else f"None of them tested it, so this is no evidence that it holds. In the last: "
            f"{_why_untested(hunt)}"
        )
    lines += (f"  {results[key]:>4} {words}" for key, words in _RESULTS.items() if results[key])
    salted = ", salted" * bool(hunt.seed.salt)
    lines.append(f"Searched seeds {hunt.seed.value} to {hunt.last.scenario.seed}{salted}.")
    if hunt.search_space and hunt.varied_runs:
        settings = [] if many else hunt.search_space.searched()
        if many or settings:
            drawn = f"In {hunt.varied_runs} of the runs, the stress was drawn as well"
            lines += [drawn + ":."[many], *(f"  {setting}" for setting in settings)]
    if hunt.other_failures:
        counts = (f"{check} in {count}" for check, count in hunt.other_failures.most_common())
        lines.append(f"Other checks did fail: {', '.join(counts)}.")
    return "\n".join(lines)


def is_regression_test(hunt: Hunt) -> bool:
    """0.1.0 wrote one whatever the budget, so a session's hunt that was cut short still does."""
    cut_short = hunt.results.total() < hunt.found_in + CONFIRMING_SEEDS
    return bool(hunt.confirmed_by) or (cut_short and not hunt.scenario.as_dict().get("calendar"))


def _confirmation(hunt: Hunt) -> str:
    if hunt.confirmed_by:
        return f"The failure was confirmed {hunt.confirmed_by}."
    others = counted(hunt.results.total() - 1, "other seed")
    return f"NOT CONFIRMED: it did not fail so on {others}. Read its card, or raise --budget."


def _why_untested(hunt: Hunt) -> str:
    assert hunt.last
    if hunt.last.result == hunt.last.verdict:
        return str(hunt.last.outcome.report.grade["reason"])
    return hunt.last.finding.summary


def _repeats(hunt: Hunt) -> str:
    failures, runs = sum(hunt.repeats), len(hunt.repeats)
    if not runs:
        return "Whether the failure repeats was not measured."
    said = f"The failure repeated in {failures} of {runs} fresh runs"
    if hunt.deterministic:
        return f"{said}, all identical."
    low, high = rate_interval(failures / runs, [1] * runs)
    said += f" ({failures / runs:.0%}; 95% interval {low:.0%} to {high:.0%})."
    caution = ", so one run of the file may pass: use --repeats" * (failures < runs)
    return f"{said} The agent differs from run to run{caution}."
