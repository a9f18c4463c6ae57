"""Results as an SVG chart: for each network and peer, a bar from 1 to the ratio, on a log scale."""

import math
from html import escape

from .measure import Result

WIDTH = 760
LEFT, RIGHT, TOP, BOTTOM = 230, 50, 62, 34
ROW, BAR = 32, 11
PEERS = (("ONNX Runtime", "#1f6fb5"), ("OpenVINO in float32", "#e08a1e"))


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


class Axis:
    """Powers of two that cover the ratios, 1 and 2."""

    def __init__(self, ratios: list[float]) -> None:
        self.first = math.floor(math.log2(min(1, *ratios)))
        self.last = math.ceil(math.log2(max(2, *ratios)))

    def position(self, ratio: float) -> float:
        share = (math.log2(ratio) - self.first) / (self.last - self.first)
        return LEFT + share * (WIDTH - LEFT - RIGHT)

    def draw(self, bottom: float) -> list[str]:
        parts = []
        for power in range(self.first, self.last + 1):
            x = self.position(2**power)
            parts.append(_box(x, TOP - 6, 1, bottom - TOP + 6, "#ddd" if power else "#333"))
            parts.append(_text(x, bottom + 18, f"{2**power:g}×", "middle"))
        return parts


def _bar(axis: Axis, y: float, ratio: float, colour: str) -> list[str]:
    left, right = sorted((axis.position(1), axis.position(ratio)))
    return [_box(left, y, right - left, BAR, colour), _text(right + 5, y + BAR - 1, f"{ratio:.2f}")]


def svg(results: list[Result], conditions: str) -> str:
    rows = [
        (r.title, (r.ratio, r.openvino.ratio)) for r in results if r.is_network and not r.problem
    ]
    axis = Axis([1, *(ratio for _, ratios in rows for ratio in ratios if ratio)])
    bottom = TOP + ROW * len(rows)

    parts = [_box(0, 0, WIDTH, bottom + BOTTOM, "white"), *axis.draw(bottom)]
    parts.append(_text(12, 22, f"Each peer's time over Ortolan's: {conditions}"))
    for index, (peer, colour) in enumerate(PEERS):
        x = LEFT + 130 * index
        parts += [_box(x, 34, BAR, BAR, colour), _text(x + BAR + 5, 44, peer)]

    for row, (title, ratios) in enumerate(rows):
        y = TOP + ROW * row
        parts.append(_text(LEFT - 10, y + BAR + 4, title, "end"))
        for index, ratio in enumerate(ratios):
            if ratio:
                parts += _bar(axis, y + (BAR + 1) * index, ratio, PEERS[index][1])

    size = f'width="{WIDTH}" height="{bottom + BOTTOM}"'
    style = 'font-family="sans-serif" font-size="12" fill="#222"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"]
    )
