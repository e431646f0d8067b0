"""The bar world's built-in agents: the baseline policies."""

from functools import partial

from roughtape._worlds.bars.agents.baselines import BASELINES
from roughtape._worlds.bars.agents.policy import as_agent

AGENTS = {name: partial(as_agent, policy) for name, policy in BASELINES.items()}
