"""The ways in: the command line, MCP, RL and the contract cases."""
