"""The bundled cases as finagent-evals' three constants. Importing this writes every case."""

from roughtape._worlds.assistant.compat.dicts import cases_in, scenario_tree

GOLDEN_CASES = cases_in("golden")
eval_cases = cases_in("dataset")
scenarios = scenario_tree()
