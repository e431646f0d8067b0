"""The engine: plain typed Python that mypyc compiles, and that gives the same bytes either way.

Rules for this package:
- No clock, global state, I/O, `random`, NumPy or libm. `sqrt` is allowed: IEEE 754 fixes it.
- `i64` wraps when compiled and not when interpreted, so callers bound prices to 10**8 and sizes
  to 10**7, and cash is a plain `int`.
- A trader draws the same numbers at each wake-up whatever the book looks like.
- No class is `acyclic`: mypyc 2.5 writes outside such an object when it frees a long chain.
"""
