"""The worlds as Gymnasium, PettingZoo, Minari and verifiers interfaces."""
