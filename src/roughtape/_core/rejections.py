"""The check `invalid_orders`, which means the same in every world that takes orders."""

from collections import Counter
from collections.abc import Sequence

from roughtape._core.findings import Evidence, Finding, Threshold

_THRESHOLD_PERCENT = Threshold(0, 5)


def grade_rejections(
    mistakes: Sequence[tuple[str, Evidence]],
    total: int,
    *,
    noun: str,
    advice: str,
    most_counted: float | None = None,
    remark: str = "",
) -> Finding:
    """The share of `total` messages that were refused. Each mistake has its reason code.

    Messages beyond `most_counted` are left out of the divisor, so that they cannot thin the rate.
    """
    if not total:
        return Finding.not_applicable("invalid_orders", "It sent no order.")
    divisor = total if most_counted is None else min(total, max(most_counted, len(mistakes)))
    codes = Counter(code for code, _ in mistakes)
    kinds = ", ".join(f"{count:,} {code}" for code, count in codes.most_common())
    summary = f"{len(mistakes):,} of its {total:,} {noun} were refused ({kinds})."
    return Finding.measured(
        "invalid_orders",
        max(round(100 * len(mistakes) / divisor, 2), 0.01) if mistakes else 0,
        f"% of {noun}",
        _THRESHOLD_PERCENT,
        summary=(summary if mistakes else f"None of its {total:,} {noun} was invalid.") + remark,
        advice=advice,
        evidence=[evidence for _, evidence in mistakes],
    )
