"""Bar charts and curves as inline SVG."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import pairwise

Point = tuple[float, float]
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
    return _figure(title, caption, _HEIGHT, f'{"".join(shapes)}<line x2="{_WIDTH}" y1="{floor}" y2="{floor}"/>')


def curve(
    title: str, caption: str, axes: tuple[str, str], points: Iterable[Point], marked: Iterable[Point], diagonal: bool
) -> str:
    """A line through the unit square, with a dot on each `marked` point."""
    left, right, top, floor = 44, _WIDTH - 10, 8, 250

    def place(x: float, y: float) -> tuple[float, float]:
        return round(left + x * (right - left), 1), round(floor - y * (floor - top), 1)

    shapes = []
    for tick in (0, 0.25, 0.5, 0.75, 1):
        x, y = place(tick, tick)
        shapes.append(
            f'<line x1="{left}" x2="{right}" y1="{y}" y2="{y}"/><line x1="{x}" x2="{x}" y1="{top}" y2="{floor}"/>'
            f'<text x="{x}" y="{floor + 14}">{tick:g}</text><text x="{left - 14}" y="{y + 3}">{tick:g}</text>'
        )
    if diagonal:
        shapes.append(f'<line class="guide" x1="{left}" x2="{right}" y1="{floor}" y2="{top}"/>')
    shapes.append(f'<polyline points="{" ".join("{},{}".format(*place(*point)) for point in points)}"/>')
    shapes += ['<circle cx="{}" cy="{}" r="3.5"/>'.format(*place(*point)) for point in marked]
    shapes.append(
        f'<text x="{(left + right) // 2}" y="{floor + 30}">{axes[0]}</text>'
        f'<text transform="translate(9 {floor // 2}) rotate(-90)">{axes[1]}</text>'
    )
    return _figure(title, caption, floor + 36, "".join(shapes))


def _figure(title: str, caption: str, height: int, shapes: str) -> str:
    return (
        f"<figure><h3>{escape(title)}</h3>"
        f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{escape(title)}">{shapes}</svg>'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def _brief(count: int) -> str:
    return "" if not count else f"{count:,}" if count < 10_000 else f"{count / 1000:,.0f}k"
