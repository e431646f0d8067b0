"""Many runs of one agent, on this machine or a cluster, into one folder and one summary."""
