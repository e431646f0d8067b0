"""Edits to a recording that its hash chain does not show."""

from roughtape._core.recording import fingerprint, link, seal


def sealed(bodies):
    """Lines with a hash chain that holds, from each line's JSON without one."""
    chain = b""
    return [seal(body, chain := link(chain, fingerprint(body))) for body in bodies]
