"""The policy that examples/ppo.py trained, as an agent.

roughtape run stress --agent examples/ppo_agent.py --no-job
"""

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from roughtape.rl import as_agent

MODEL = "ppo.zip"
# Most stress scenarios have three assets.
N_SYMBOLS = 3
WINDOW = 40


class Features(BaseFeaturesExtractor):
    """For each symbol: its weight, and its scaled return over the last 10, 20 and 40 bars."""

    def __init__(self, observation_space):
        super().__init__(observation_space, features_dim=4 * N_SYMBOLS)

    def forward(self, observation):
        values = observation["positions"] * observation["closes"]
        equity = observation["cash"] + values.sum(dim=1, keepdim=True)
        trends = [
            observation["returns"][:, -bars:].sum(dim=1) / (0.012 * bars**0.5)
            for bars in (10, 20, WINDOW)
        ]
        return torch.cat([values / equity, *trends], dim=1).clamp(-3, 3)


class Agent:
    def __init__(self):
        torch.set_num_threads(1)
        self.decide = as_agent(PPO.load(MODEL)).decide
