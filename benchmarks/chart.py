"""Draws two compilers' times on a logarithmic scale, a kernel to a row."""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

WIDTH, LEFT, RIGHT, TOP, ROW_HEIGHT = 760, 130, 570, 74, 20
SPEED_COLUMN, CYCLES_COLUMN = 655, 745
OURS, THEIRS, INK, FAINT, RULE = "#1f6feb", "#d9822b", "#1c2330", "#667085", "#dfe3ea"
FONT = "font: 12px sans-serif"


class Row(NamedTuple):
    name: str
    our_seconds: float
    their_seconds: float
    cycles_ratio: float


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = INK, extra: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}"{extra}>{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{colour}"/>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="5" fill="{colour}"/>'


def svg(title: str, rows: Sequence[Row]) -> str:
    powers = [math.log10(seconds) for row in rows for seconds in (row.our_seconds, row.their_seconds)]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    bottom = TOP + ROW_HEIGHT * len(rows)

    def x(seconds: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(seconds) - low) / (high - low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 32}" style="{FONT}">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" rx="6" fill="white"/>',
        text(15, 26, title, extra=' font-size="16" font-weight="bold"'),
        text(15, 44, "CPU time of a new process less its start-up, on a logarithmic scale", colour=FAINT),
        dot(LEFT + 5, TOP - 12, OURS) + text(LEFT + 15, TOP - 8, "Wavelift"),
        dot(LEFT + 90, TOP - 12, THEIRS) + text(LEFT + 100, TOP - 8, "llc -O3"),
    ]
    for column, heading in [(SPEED_COLUMN, ["compiles", "faster by"]), (CYCLES_COLUMN, ["simulated", "cycles"])]:
        parts += [text(column, TOP - 22 + 14 * at, words, "end", FAINT) for at, words in enumerate(heading)]
    for seconds in (10.0**power for power in range(low, high + 1)):
        label = f"{seconds:g} s" if seconds >= 1 else f"{seconds * 1e3:g} ms"
        parts += [
            line(x(seconds), TOP, x(seconds), bottom, RULE),
            text(x(seconds), bottom + 16, label, "middle", FAINT),
        ]
    for index, (name, ours, theirs, cycles_ratio) in enumerate(rows):
        y = TOP + ROW_HEIGHT * (index + 0.5)
        parts += [
            text(LEFT - 12, y + 4, name, "end"),
            line(x(ours), y, x(theirs), y, FAINT) + dot(x(ours), y, OURS) + dot(x(theirs), y, THEIRS),
            text(SPEED_COLUMN, y + 4, f"{theirs / ours:.0f}×", "end", extra=' font-weight="bold"'),
            text(CYCLES_COLUMN, y + 4, f"{round(100 * (cycles_ratio - 1)):+}%", "end"),
        ]
    return "\n".join([*parts, "</svg>", ""])
