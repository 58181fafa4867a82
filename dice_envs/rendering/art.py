"""Our drawings, as coloured polygons in a square of side 100. Frames and the browser share them."""

import math

Points = list[tuple[float, float]]
Drawing = list[tuple[str, Points]]

IVORY, INK, STEEL, WOOD, GOLD = "#f7f1e1", "#23201c", "#8b98a5", "#8a5527", "#f2b632"


def arc(x: float, y: float, radius: float, start: float = 0, stop: float = 360) -> Points:
    """Degrees run clockwise from the right."""
    angles = (math.radians(start + (stop - start) * step / 24) for step in range(25))
    return [
        (round(x + radius * math.cos(a), 1), round(y + radius * math.sin(a), 1)) for a in angles
    ]


def box(left: float, top: float, right: float, bottom: float, radius: float = 0) -> Points:
    if not radius:
        return [(left, top), (right, top), (right, bottom), (left, bottom)]
    xs, ys = (right - radius, left + radius), (bottom - radius, top + radius)
    corners = ((xs[0], ys[0]), (xs[1], ys[0]), (xs[1], ys[1]), (xs[0], ys[1]))
    return [p for n, c in enumerate(corners) for p in arc(*c, radius, 90 * n, 90 * n + 90)[::4]]


def _path(*numbers: float) -> Points:
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _die(*marks: tuple[str, Points]) -> Drawing:
    return [("#b9ae94", box(2, 4, 98, 100, 18)), (IVORY, box(2, 0, 98, 95, 18)), *marks]


def _pips(face: int) -> Drawing:
    rows = {1: "010", 2: "100 000 001", 3: "100 010 001", 4: "101 000 101", 5: "101 010 101"}
    rows |= {6: "101 101 101", 7: "101 111 101", 8: "111 101 111", 9: "111 111 111"}
    rows |= {10: "111 101 101 111", 11: "111 111 101 111", 12: "111 111 111 111"}
    grid = rows[face].split()
    radius, gap = (14, 0) if face == 1 else (9, 25) if len(grid) == 3 else (7.5, 20)
    return _die(
        *(
            (
                "#c0392b" if face == 1 else INK,
                arc(25 + 25 * x, 47.5 + gap * (y - (len(grid) - 1) / 2), radius),
            )
            for y, row in enumerate(grid)
            for x, mark in enumerate(row)
            if mark == "1"
        )
    )


def _gem(dark: str, light: str, outline: Points) -> Drawing:
    def scaled(factor: float, lift: float = 0) -> Points:
        return [(50 + (x - 50) * factor, 52 + (y - 52) * factor - lift) for x, y in outline]

    return [("#e9e4d6", outline), (dark, scaled(0.9)), (light, scaled(0.48, 3))]


_SYMBOLS = {
    "beer": _die(
        ("#a86a12", box(56, 38, 85, 70, 11)),
        (IVORY, box(62, 46, 77, 62, 5)),
        ("#e09a1f", box(22, 28, 66, 82, 6)),
        *(("#b97812", box(x, 46, x + 5, 74, 2)) for x in (30, 41.5, 53)),
        *(("#a86a12", arc(x, 27, 12.5)) for x in (29, 44, 59)),
        *(("#ffffff", arc(x, 27, 10.5)) for x in (29, 44, 59)),
    ),
    "horns": _die(
        (WOOD, [*arc(42, 38, 30, 90, 235), *arc(47, 31, 24, 225, 105)]),
        (WOOD, [*arc(58, 38, 30, 90, -55), *arc(53, 31, 24, -45, 75)]),
        (STEEL, arc(50, 72, 25, 180, 360)),
        (GOLD, box(22, 70, 78, 80, 3)),
    ),
    "axe": _die(
        (WOOD, _path(18, 78, 26, 85, 72, 21, 64, 15)),
        ("#4f6f93", _path(52, 22, 66, 33, 88, 36, 87, 50, 79, 62, 65, 68, 58, 45, 44, 33)),
        ("#b8cbe0", _path(88, 36, 87, 50, 79, 62, 65, 68, 63, 61, 74, 56, 80, 47, 81, 35)),
    ),
    "lantern": _die(
        (INK, arc(50, 19, 11)),
        (IVORY, arc(50, 19, 6.5)),
        ("#5b3a86", _path(40, 22, 60, 22, 74, 36, 68, 76, 74, 85, 26, 85, 32, 76, 26, 36)),
        ("#ffd95a", _path(33, 39, 67, 39, 62, 74, 38, 74)),
        ("#e8701a", [(50, 45), *arc(50, 63, 7.5, -25, 205)]),
    ),
    "bomb": _die(
        (WOOD, _path(60, 30, 73, 17, 77, 21, 64, 34)),
        (INK, _path(49, 31, 57, 23, 71, 37, 63, 45)),
        (INK, arc(43, 57, 28)),
        ("#6d6a66", arc(34, 47, 7)),
        (
            "#e0392b",
            _path(77, 5, 80, 14, 90, 12, 84, 20, 90, 28, 80, 25, 76, 33, 73, 24, 65, 19, 74, 15),
        ),
    ),
    "head": _die(
        ("#c8561e", _path(22, 42, 78, 42, 77, 64, 64, 80, 50, 90, 36, 80, 23, 64)),
        ("#f0c39b", box(30, 34, 70, 58, 8)),
        ("#2c7a4b", arc(50, 36, 28, 180, 360)),
        (GOLD, box(19, 31, 81, 39, 3)),
        *((INK, arc(x, 46, 3.2)) for x in (40, 60)),
        ("#8f3510", _path(50, 55, 69, 62, 66, 68, 50, 63, 34, 68, 31, 62)),
        ("#dd9468", arc(50, 54, 6)),
    ),
}
_GEMS = {
    "black": _gem("#17171b", "#55555f", arc(50, 52, 40)),
    "blue": _gem("#1f5fd0", "#7db4ff", _path(50, 4, 97, 86, 3, 86)),
    "red": _gem("#c4202c", "#ff7d7d", _path(50, 2, 92, 52, 50, 100, 8, 52)),
    "purple": _gem("#7a35b8", "#c99bf5", arc(50, 52, 48)[:-1:4]),
    "green": _gem(
        "#12894a", "#74e6a4", _path(32, 6, 68, 6, 80, 20, 80, 84, 68, 98, 32, 98, 20, 84, 20, 20)
    ),
}
_CUP = [
    ("#7a4420", _path(26, 6, 74, 6, 88, 88, 12, 88)),
    ("#96592c", _path(30, 6, 43, 6, 36, 88, 19, 88)),
    ("#c99a4b", _path(22, 28, 78, 28, 79, 35, 21, 35)),
    ("#4d2a12", box(6, 84, 94, 97, 6)),
]
_HIDDEN = [("#16382c", box(2, 2, 98, 98, 18)), ("#2f6450", box(10, 10, 90, 90, 12))]

ART: dict[str, Drawing] = {
    **{str(face): _pips(face) for face in range(1, 13)},
    **_SYMBOLS,
    **_GEMS,
    "cup": _CUP,
    "hidden": _HIDDEN,
}
