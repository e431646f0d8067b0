"""finagent-evals' names, and a mock of Ghostfolio."""
