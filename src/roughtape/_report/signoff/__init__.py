"""A sign-off: what an agent survived, where it broke and what it never met."""
