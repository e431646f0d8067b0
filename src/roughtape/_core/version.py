"""The package version, and the protocol revision that it speaks."""

VERSION = "0.2.0"

# All that a recording holds of the talk with an agent: observation keys, tools, refusals, messages
# and the truth. 1 is roughtape 0.1, and 2 is 0.2. Replay and resume rebuild the recorded one, so
# code that changes any of those bytes asks for the revision first: `if revision >= 2`.
PROTOCOL_REVISION = 2
