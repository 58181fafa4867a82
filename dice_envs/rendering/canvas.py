"""A surface for the games' pictures."""

import functools
import textwrap
from collections.abc import Sequence
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from dice_envs.rendering.art import ART

WIDTH, HEIGHT = 800, 528  # multiples of 16, as video encoders like
FELT, PANEL, CHALK, DIM, GOLD, RED = (
    "#1d4a3a",
    "#153a2d",
    "#f4efe2",
    "#a9c4b6",
    "#f2c14e",
    "#ff8f7d",
)
_SMOOTHING = 2

Box = tuple[float, float, float, float]


class Canvas:
    def __init__(self, title: str, status: str) -> None:
        self._image = Image.new("RGB", (WIDTH * _SMOOTHING, HEIGHT * _SMOOTHING), FELT)
        self._pen = ImageDraw.Draw(self._image)
        self.text(20, 28, title, 22)
        self.text(
            WIDTH - 20, 29, status if len(status) < 64 else "The win is shared.", 17, GOLD, "r"
        )

    def panel(self, box: Box, outline: str | None = None) -> None:
        scaled = [edge * _SMOOTHING for edge in box]
        self._pen.rounded_rectangle(scaled, 10 * _SMOOTHING, PANEL, outline, 2 * _SMOOTHING)

    def text(
        self, x: float, y: float, words: str, size: int, colour: str = CHALK, align: str = "l"
    ) -> None:
        """`y` is the middle of the line, and `align` is l, m or r."""
        place = x * _SMOOTHING, y * _SMOOTHING
        self._pen.text(place, words, colour, _font(size * _SMOOTHING), anchor=f"{align}m")

    def art(self, x: float, y: float, name: object, size: float, faded: bool = False) -> None:
        """`x` is the left edge, and `y` the middle."""
        sprite = _sprite(str(name), max(1, round(size * _SMOOTHING)), faded)
        self._image.paste(
            sprite, (round(x * _SMOOTHING), round((y - size / 2) * _SMOOTHING)), sprite
        )

    def row(self, x: float, y: float, names: Sequence[object], size: float) -> None:
        for index, name in enumerate(names):
            self.art(x + index * size * 1.12, y, name, size)

    def finish(self) -> Image.Image:
        return self._image.reduce(_SMOOTHING)


def text_picture(title: str, status: str, description: str) -> Image.Image:
    """For a game that draws no picture of its own."""
    canvas = Canvas(title, status)
    lines = [part for line in description.splitlines() for part in textwrap.wrap(line, 84)]
    canvas.panel((20, 56, WIDTH - 20, HEIGHT - 20))
    step = min(26, (HEIGHT - 100) / max(1, len(lines)))
    for row, line in enumerate(lines):
        canvas.text(36, 68 + step * (row + 0.5), line, max(1, int(step / 1.5)))
    return canvas.finish()


def grid(box: Box, count: int, columns: int, tallest: float) -> list[Box]:
    """Cells for `count` seats, filled row by row."""
    left, top, right, bottom = box
    gap, rows = 8, -(-count // columns)
    width = (right - left + gap) / columns
    height = min(tallest, (bottom - top + gap) / rows)
    corners = [(left + n % columns * width, top + n // columns * height) for n in range(count)]
    return [(x, y, x + width - gap, y + height - gap) for x, y in corners]


@functools.cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)


@functools.lru_cache(maxsize=512)
def _sprite(name: str, size: int, faded: bool) -> Image.Image:
    image = Image.new("RGBA", (2 * size, 2 * size))
    pen = ImageDraw.Draw(image)
    for colour, points in ART[name]:
        pen.polygon([(x * size / 50, y * size / 50) for x, y in points], colour)
    if faded:
        image.putalpha(image.getchannel("A").point(lambda alpha: alpha * 0.3))
    return image.reduce(2)
