"""A language model as the agent. Importing this loads no provider's SDK."""
