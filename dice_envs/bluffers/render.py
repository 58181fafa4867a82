"""Bluffer's Dice as a picture."""

from collections.abc import Sequence

from PIL.Image import Image

from dice_envs.bluffers.options import Options
from dice_envs.bluffers.view import Bid, Showdown, View
from dice_envs.rendering.canvas import CHALK, DIM, GOLD, RED, Box, Canvas, grid
from dice_envs.text.wording import seat_name, status_line

BIDS_SHOWN = 7


def draw(views: Sequence[View], options: Options) -> Image:
    """Between a call and the next bid, the showdown lies on the table beside the new dice."""
    view, hands = views[0], {seen.seat: seen.dice for seen in views}
    canvas = Canvas("Bluffer's Dice" + ": palifico" * view.palifico, status_line(view))
    players, most = options.num_players, max(options.starting_dice)
    columns = 1 if players <= 4 else 2
    cells = grid((20, 56, 520, 508), players, columns, 230)
    showdown = None if view.bids else view.last_showdown
    for seat, cell in enumerate(cells):
        canvas.panel(cell, GOLD if seat == view.to_move or seat in view.winners else None)
        hand = hands.get(seat) if view.to_move is not None else None
        _draw_seat(canvas, cell, seat, hand or ["hidden"] * view.dice_counts[seat], most)
    canvas.panel((532, 56, 780, 508))
    if showdown:
        _draw_showdown(canvas, showdown, options)
    else:
        _draw_bids(canvas, view)
    return canvas.finish()


def _draw_seat(canvas: Canvas, cell: Box, seat: int, dice: Sequence[object], most: int) -> None:
    left, top, right, bottom = cell
    label = min(18, int((bottom - top) / 3.6))
    canvas.text(left + 14, top + label, seat_name(seat), label, CHALK if dice else DIM)
    size = min(64, (right - left - 28) / (1.12 * (most + 1.4)), bottom - top - 2.2 * label)
    middle = (top + 1.4 * label + bottom) / 2
    canvas.art(left + 14, middle, "cup", size * 1.15, faded=not dice)
    canvas.row(left + 14 + size * 1.5, middle, dice, size)
    if not dice:
        canvas.text(left + 14 + size * 1.5, middle, "out", label, DIM)


def _draw_bids(canvas: Canvas, view: View) -> None:
    canvas.text(548, 78, f"Bids on {sum(view.dice_counts)} dice", 17, DIM)
    if not view.bids:
        canvas.text(548, 124, "None yet", 17)
    for row, bid in enumerate(reversed(view.bids[-BIDS_SHOWN:])):
        _draw_bid(canvas, 128 + 56 * row, bid, standing=row == 0)


def _draw_bid(canvas: Canvas, y: float, bid: Bid, standing: bool) -> None:
    canvas.text(548, y, seat_name(bid.seat), 17, CHALK if standing else DIM)
    canvas.text(712, y, f"{bid.quantity} x", 28 if standing else 20, GOLD if standing else DIM, "r")
    size = 44 if standing else 32
    canvas.art(742 - size / 2, y, bid.face, size)


def _draw_showdown(canvas: Canvas, showdown: Showdown, options: Options) -> None:
    verb = "said spot on" if showdown.spot_on else "called"
    canvas.text(548, 78, f"{seat_name(showdown.caller)} {verb}", 17, DIM)
    _draw_bid(canvas, 124, showdown.bid, standing=True)
    hands = [(seat, dice) for seat, dice in enumerate(showdown.dice) if dice]
    step = min(56, 270 / len(hands))
    size = min(32, step - 2, 190 / 1.12 / max(len(dice) for _, dice in hands))
    counting = {showdown.bid.face} | (
        set() if options.aces == "plain" or showdown.palifico else {1}
    )
    for row, (seat, dice) in enumerate(hands):
        y = 170 + step * (row + 0.5)
        canvas.text(548, y, str(seat), 15, DIM)
        for place, face in enumerate(dice):
            canvas.art(576 + place * size * 1.12, y, face, size, faded=face not in counting)
    canvas.text(548, 460, f"{showdown.matching} matching", 17)
    canvas.text(548, 485, _outcome(showdown), 17, GOLD if showdown.loser is None else RED)


def _outcome(showdown: Showdown) -> str:
    if showdown.loser is not None:
        return f"{seat_name(showdown.loser)} lost a die"
    if showdown.regained:
        return f"{seat_name(showdown.caller)} got a die back"
    return "All others lost a die" if showdown.losers else "Right, with a full hand"
