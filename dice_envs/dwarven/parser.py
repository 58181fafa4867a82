"""Reading a Dwarven Dice move as people write it: "use the bomb", "challenge player 2 for red"."""

import re
from collections.abc import Mapping

from dice_envs.dwarven.pieces import COLOURS, SYMBOLS, action_names
from dice_envs.dwarven.view import View
from dice_envs.errors import ReplyError
from dice_envs.text.wording import listed, refuse_negation

_VERBS = {
    "spend": "spend|use|play|mine|drink|re-?roll|roll again",
    "commit": "commit|set aside|lock|bank|save|capture",
    "keep": "keep|hold|accept",
    "challenge": "challenge|attack|raid|steal",
    "roll": "(?<!re-)roll(?! again)|decline",
    "pass": "pass|end (my |the )?turn|done|stop|give up",
}
_SYMBOLS = dict(
    zip(SYMBOLS, ("beers?", "horns?", "axe?s?", "lanterns?", "bombs?", "heads?"), strict=True)
)
_COLOURS = {colour: f"{colour}s?" for colour in COLOURS}
_SEVERAL = re.compile(
    r"\b(two|three|four|both|all|twice|[2-8]) ?(x |of )?(the |my )?(beer|horn|ax|lantern|bomb|head)"
)


def read_moves(reply: str, view: View) -> list[str]:
    """Every move that fits all that the reply says. What it leaves out stays open."""
    verbs, symbols, colours = (_found(words, reply) for words in (_VERBS, _SYMBOLS, _COLOURS))
    places = _places(reply, view)
    if "challenge" in verbs or (verbs == ["spend"] and symbols == ["head"]):
        verbs = [verb for verb in verbs if verb not in ("spend", "challenge")]
        verbs = verbs if verbs == ["pass"] else [*verbs, "challenge"]
        symbols = [symbol for symbol in symbols if symbol != "head"]
    for named in (verbs, symbols, colours, places):
        if len(named) > 1:
            raise ReplyError(f"That names {listed(named)}. Make one move at a time.")
    if not (verbs or symbols):
        return []
    refuse_negation(reply)
    if verbs != ["keep"] and _SEVERAL.search(reply):
        raise ReplyError("Dice are played one at a time. Name one die.")

    wanted = {*verbs, *symbols, *places}
    if verbs == ["challenge"] or (verbs != ["commit"] and symbols in ([], ["lantern"])):
        wanted |= set(colours)
    moves = [name for name in action_names(len(view.gems)) if wanted <= set(name.split())]
    if re.search("re-?roll|roll again|drink", reply) and not symbols:
        return [move for move in moves if move in ("spend beer", "spend horns")]
    if symbols == ["head"] and not verbs:
        return moves + [name for name in action_names(len(view.gems)) if "challenge" in name]
    return moves


def _found(words: Mapping[str, str], reply: str) -> list[str]:
    return [name for name, pattern in words.items() if re.search(rf"\b({pattern})\b", reply)]


def _places(reply: str, view: View) -> list[str]:
    players = len(view.gems)
    places = [int(place) for place in re.findall(r"\+ ?(\d{1,4})", reply)]
    for seat in map(int, re.findall(r"\b(?:player|seat|p)[_ ]?(\d{1,4})", reply)):
        if seat >= players or seat == view.seat:
            raise ReplyError(f"player_{seat} is not one of your rivals.")
        places.append((seat - view.seat) % players)
    places += [1] * ("next" in reply) + [players - 1] * ("previous" in reply)
    return [f"+{place}" for place in dict.fromkeys(places)]
