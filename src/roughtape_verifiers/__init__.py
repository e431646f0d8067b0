"""The plug-in for `vf-eval roughtape-verifiers`. verifiers loads only top-level packages."""

from roughtape._core.errors import MissingExtra

try:
    from roughtape._frontends.rl.verifiers import ChatHarness, TradingEnv, TradingTaskset
except ModuleNotFoundError as cause:
    raise MissingExtra.of("roughtape_verifiers", "verifiers") from cause

__all__ = ["ChatHarness", "TradingEnv", "TradingTaskset"]
