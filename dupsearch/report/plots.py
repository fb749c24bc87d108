"""Bar charts as inline SVG."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from html import escape
from itertools import pairwise

_WIDTH, _HEIGHT, _TOP, _BOTTOM = 340, 170, 16, 22


def binned(counts: Mapping[int, int], starts: Sequence[int]) -> list[tuple[str, int]]:
    """Sum counts into labelled bins that begin at `starts`."""
    totals = [0] * len(starts)
    for value, count in counts.items():
        totals[max(0, bisect_right(starts, value) - 1)] += count
    labels = [str(low) if high == low + 1 else f"{low}–{high - 1}" for low, high in pairwise(starts)]
    return list(zip([*labels, f"{starts[-1]}+"], totals, strict=True))


def bar_chart(title: str, caption: str, bars: Sequence[tuple[str, int]]) -> str:
    step, tallest = _WIDTH / len(bars), max(1, *(count for _, count in bars))
    floor = _HEIGHT - _BOTTOM
    shapes = []
    for place, (label, count) in enumerate(bars):
        height = max(count / tallest * (floor - _TOP), 1 if count else 0)
        middle = (place + 0.5) * step
        shapes.append(
            f'<rect x="{middle - step * 0.4:.1f}" y="{floor - height:.1f}" '
            f'width="{step * 0.8:.1f}" height="{height:.1f}" rx="2">'
            f"<title>{escape(label)}: {count:,}</title></rect>"
            f'<text x="{middle:.1f}" y="{floor - height - 4:.1f}" class="count">{_brief(count)}</text>'
            f'<text x="{middle:.1f}" y="{floor + 14}">{escape(label)}</text>'
        )
    return (
        f"<figure><h3>{escape(title)}</h3>"
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{escape(title)}">'
        f'{"".join(shapes)}<line x2="{_WIDTH}" y1="{floor}" y2="{floor}"/></svg>'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def _brief(count: int) -> str:
    return "" if not count else f"{count:,}" if count < 10_000 else f"{count / 1000:,.0f}k"
