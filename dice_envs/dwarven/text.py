"""Dwarven Dice in words."""

from collections.abc import Sequence

from dice_envs.dwarven.options import Options
from dice_envs.dwarven.pieces import CAPTURES, COLOURS, POINTS, SET_SIZE, SYMBOLS
from dice_envs.dwarven.view import Challenge, Counts, View
from dice_envs.text.wording import counted, listed, seat_name, status_line


def rules_text(options: Options) -> str:
    when = "after the turn that empties" if options.finish_last_turn else "the moment nothing is in"
    return "\n".join(
        [
            f"Dwarven Dice: {options.num_players} players mine a bag of {_bag(options)}.",
            "On your turn, roll eight dice. Spend or commit them one at a time, until you pass or "
            "have none left.",
            "Spend a beer or horns to reroll your remaining dice. Spend an axe to move one random "
            "gem from the bag to the table, a bomb to move three, or a lantern to move one of a "
            "colour that you choose.",
            "Commit three of a symbol to capture every gem of its colour from the table: beers or "
            "horns take black, axes blue, bombs red, lanterns purple and heads green. Unfinished "
            "sets pass to the next player, who may keep them before rolling.",
            "Spend a head, with at least two other dice left, to challenge a player for one colour "
            "(+1 is the next player). You roll half of those dice, rounded down, and the defender "
            "the rest. Roll more heads to take all their gems of that colour. Without a head, you "
            "may spend a beer or horns to reroll. A challenge ends your turn.",
            f"The game ends {when} the bag, and the most points wins. After {options.max_turns} "
            "turns it stops, and nobody wins.",
        ]
    )


def _bag(options: Options) -> str:
    piles = zip(options.full_bag, COLOURS, POINTS.tolist(), strict=True)
    (count, colour, points), *others = (pile for pile in piles if pile[0])
    first = f"{counted(count, f'{colour} gem', f'{colour} gems')} ({_points(points)} each)"
    return listed([first, *(f"{count} {colour} ({points})" for count, colour, points in others)])


def turn_number(view: View) -> int:
    """From 1. A game that ran out of turns stays on its last."""
    ran_out = view.to_move is None and not view.winners
    return view.turn if ran_out else view.turn + 1


def describe(views: Sequence[View]) -> str:
    view = views[0]
    lines = [f"Turn {turn_number(view)}", f"Bag: {_some(view.bag)}", f"Table: {_some(view.table)}"]
    for seat, (gems, points) in enumerate(zip(view.gems, view.points, strict=True)):
        place = (seat - view.seat) % len(view.gems)
        note = "" if len(views) > 1 else f" (+{place})" if place else " (you)"
        lines.append(f"{seat_name(seat)}{note} has {_points(points)}: {_some(gems)}")
    if view.to_move is not None:
        if view.phase == "challenge" and view.challenge:
            defence = counted(view.challenge.defender_dice, "die", "dice")
            lines.append(f"{_terms(view.challenge)} The defender has {defence}.")
        if view.phase == "inherit":
            lines.append(f"Passed on, to keep or decline: {_some(view.offered)}")
        else:
            lines.append(f"Dice: {_some(view.dice)}")
        lines.append(f"Committed: {_some(view.committed)}")
    return "\n".join([*lines, status_line(view)])


def narrate(before: View, move: str, after: View) -> list[str]:
    mover = before.to_move or 0
    player, (verb, *words) = seat_name(mover), move.split()
    same_turn = after.turn == before.turn
    if verb == "challenge" or before.phase == "challenge":
        lines = _challenge(before, move, after)
    elif verb == "spend" and words[0] in ("beer", "horns"):
        roll = f" and rolls {_some(after.dice)}" if same_turn else ""
        lines = [f"{player} spends {_one(words[0])}{roll}."]
    elif verb == "spend":
        mined = {colour: before.bag[colour] - after.bag[colour] for colour in COLOURS}
        lines = [f"{player} spends {_one(words[0])} and mines {_some(mined)}."]
    elif verb == "commit" and before.committed[words[0]] == SET_SIZE - 1:
        colour = COLOURS[CAPTURES[SYMBOLS.index(words[0])]]
        gain = _points(after.points[mover] - before.points[mover])
        haul = f"{before.table[colour]} {colour}, for {gain}" if before.table[colour] else "nothing"
        lines = [f"{player} commits a third {words[0]} and captures {haul}."]
    elif verb == "commit":
        lines = [f"{player} commits {_one(words[0])}."]
    elif verb == "keep":
        lines = [f"{player} keeps {before.offered[words[0]]} {words[0]}."]
    else:
        lines = [f"{player} rolls {_some(after.dice)}." if verb == "roll" else f"{player} passes."]
    if not same_turn and after.to_move is not None and after.phase == "spend":
        lines.append(f"{seat_name(after.to_move)} rolls {_some(after.dice)}.")
    return lines


def _challenge(before: View, move: str, after: View) -> list[str]:
    challenge = after.challenge
    assert challenge is not None
    lines = [] if before.phase == "challenge" else [_terms(challenge)]
    challenger, defender = seat_name(challenge.challenger), seat_name(challenge.defender)
    if move == "pass":
        return [f"{challenger} gives up the challenge."]
    lines.append(f"{challenger} rolls {_some(challenge.attack or after.dice)}.")
    if challenge.defence is not None:
        if any(challenge.defence.values()):
            lines.append(f"{defender} rolls {_some(challenge.defence)}.")
        won = f"{challenger} takes {challenge.gems_won} {challenge.colour}."
        lines.append(won if challenge.gems_won else "The challenge fails.")
    return lines


def _terms(challenge: Challenge) -> str:
    challenger, defender = seat_name(challenge.challenger), seat_name(challenge.defender)
    return f"{challenger} challenges {defender} for {challenge.colour}."


def _some(counts: Counts) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "nothing"


def _one(symbol: str) -> str:
    return {"horns": "horns", "axe": "an axe"}.get(symbol, f"a {symbol}")


def _points(points: int) -> str:
    return counted(points, "point", "points")
