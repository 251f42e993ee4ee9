#!/usr/bin/env python3
"""Prints the README's chart as SVG, from the table of peers in docs/performance.md."""

import math
from html import escape
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/performance.md"
COLOURS = ("#2563a8", "#7fb0e0", "#d9822b", "#5b9a5b")
WIDTH, TOP, BAR, GAP = 760, 62, 14, 9
LEVEL, DECADE = 300, 160  # where a ratio of 1 lies, and the width of a factor of ten


def table() -> list[list[str]]:
    section = PAGE.read_text().split("## Against other engines")[1].split("\n#")[0]
    lines = [line for line in section.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def text(x: float, y: float, words: str, options: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {options}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def bar(y: int, ratio: str, colour: str) -> list[str]:
    length = DECADE * math.log10(float(ratio))
    return [
        box(LEVEL + min(length, 0), y, max(abs(length), 2), BAR - 2, colour),
        text(LEVEL + max(length, 0) + 6, y + 11, f"{ratio}×"),
    ]


def main() -> None:
    (_, *peers), *rows = table()
    title = "Other engines' time as a multiple of Tercet's, on the same two cores (log scale)"
    parts = [text(14, 22, title, 'font-weight="bold" font-size="14"')]
    for index, (peer, colour) in enumerate(zip(peers, COLOURS, strict=True)):
        parts += [box(14 + 150 * index, 35, 12, 12, colour), text(32 + 150 * index, 46, peer)]
    y = TOP
    for workload, *ratios in rows:
        parts.append(text(14, y + 11, workload))
        for ratio, colour in zip(ratios, COLOURS, strict=True):
            if ratio:
                parts += bar(y, ratio, colour)
                y += BAR
        y += GAP
    parts += [
        box(LEVEL, TOP - 4, 1, y - TOP + 16, "#1c2430"),
        text(LEVEL - 8, y + 10, "← Tercet is slower", 'text-anchor="end"'),
        text(LEVEL + 8, y + 10, "Tercet is faster →"),
    ]
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 22}" width="{WIDTH}" '
        'font-family="sans-serif" font-size="12" fill="#1c2430">',
        box(0, 0, WIDTH, y + 22, "#fff"),
        *parts,
        "</svg>",
        sep="\n",
    )


if __name__ == "__main__":
    main()
