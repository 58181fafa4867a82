"""Dwarven Dice as a picture."""

from collections.abc import Sequence

from PIL.Image import Image

from dice_envs.dwarven.text import turn_number
from dice_envs.dwarven.view import Counts, View
from dice_envs.rendering.canvas import CHALK, DIM, GOLD, Box, Canvas, grid
from dice_envs.text.wording import seat_name, status_line


def draw(views: Sequence[View]) -> Image:
    view = views[0]
    canvas = Canvas(f"Dwarven Dice, turn {turn_number(view)}", status_line(view))
    piles = {f"Bag ({sum(view.bag.values())})": view.bag, "Table": view.table}
    for cell, (title, gems) in zip(grid((20, 56, 780, 152), 2, 2, 104), piles.items(), strict=True):
        _draw_pile(canvas, cell, title, gems)
    canvas.panel((20, 160, 780, 292))
    _draw_dice(canvas, view)
    players = len(view.gems)
    columns = 2 if players in (2, 4) else 3
    for seat, cell in enumerate(grid((20, 300, 780, 508), players, columns, 216)):
        is_lit = seat == view.to_move or seat in view.winners
        _draw_pile(canvas, cell, seat_name(seat), view.gems[seat], GOLD if is_lit else None)
        canvas.text(cell[2] - 14, cell[1] + 18, f"{view.points[seat]} points", 16, GOLD, "r")
    return canvas.finish()


def _draw_pile(
    canvas: Canvas, cell: Box, title: str, gems: Counts, outline: str | None = None
) -> None:
    left, top, right, bottom = cell
    canvas.panel(cell, outline)
    canvas.text(left + 14, top + 18, title, 16, DIM)
    step, middle = (right - left - 24) / len(gems), (top + 26 + bottom) / 2
    is_tall = bottom - top > 150
    for index, (colour, count) in enumerate(gems.items()):
        x, ink = left + 14 + index * step, CHALK if count else DIM
        size = step * (0.8 if is_tall else 0.48)
        canvas.art(x, middle - 20 * is_tall, colour, size, faded=not count)
        if is_tall:
            canvas.text(x + size / 2, middle + size / 2 + 2, str(count), 22, ink, "m")
        else:
            canvas.text(x + size + 3, middle, str(count), int(step * 0.3), ink)


def _draw_dice(canvas: Canvas, view: View) -> None:
    title, dice = "Dice", view.dice
    if view.phase == "inherit":
        title, dice = "Passed on, to keep or decline", view.offered
    elif view.phase == "challenge" and view.challenge:
        title = f"Challenging {seat_name(view.challenge.defender)} for {view.challenge.colour}"
    canvas.text(34, 178, title, 16, DIM)
    canvas.row(34, 236, _spread(dice), 64)
    if committed := _spread(view.committed):
        left = 766 - 1.12 * 48 * len(committed)
        canvas.text(766, 178, "Committed", 16, DIM, "r")
        canvas.row(left + 6, 236, committed, 48)


def _spread(counts: Counts) -> list[str]:
    return [symbol for symbol, count in counts.items() for _ in range(count)]
