"""Python agents, in a process of their own or in ours."""
