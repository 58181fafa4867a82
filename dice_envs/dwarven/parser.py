"""Reading a Dwarven Dice move as people write it: "use the bomb", "challenge player 2 for red"."""

import re
from collections.abc import Mapping

from dice_envs.dwarven.pieces import CAPTURES, COLOURS, SYMBOLS, action_names
from dice_envs.dwarven.view import View
from dice_envs.errors import ReplyError
from dice_envs.text.wording import I_WILL, PLEASE, listed

_REROLL = "re-?roll|roll again|drink"
_VERBS = {
    "spend": f"spend(?:ing)?|use|using|play|mine|{_REROLL}",
    "commit": "commit(?:ting)?|set aside|lock(?: in)?|bank|save|capture",
    "keep": "keep(?:ing)?|hold|accept",
    "challenge": "challeng(?:e|ing)|attack|raid|steal",
    "roll": "(?<!re-)roll(?:ing)?(?! again)|decline",
    "pass": "pass(?:ing)?|end (?:my |the )?turn|done|stop|give up(?: the challenge)?",
}
_SYMBOLS = dict(
    zip(SYMBOLS, ("beers?", "horns?", "axe?s?", "lanterns?", "bombs?", "heads?"), strict=True)
)
_COLOURS = {colour: f"{colour}s?" for colour in COLOURS}
_SEVERAL = re.compile(
    r"(?<![+\w])(?<!player )(two|three|four|both|all|[2-8]) ?(x |of )?(the |my )?"
    r"(beer|horn|ax|lantern|bomb|head)"
)

# A move is a verb or a die, and then any of these phrases. One other word, and it is no move.
_VERB, _SYMBOL, _COLOUR = (
    f"(?:{'|'.join(each.values())})" for each in (_VERBS, _SYMBOLS, _COLOURS)
)
_SOME = (
    r"(?:(?:an?|the|my|of|one|two|three|four|both|all|another|second|third|their|his|her|[1-8]) )*"
)
_DIE = rf"{_SOME}(?:{_COLOUR} )?{_SYMBOL}(?: (?:die|dice|set))?"
_RIVAL = r"(?:(?:player|seat|p)[_ ]?\d{1,4}|\+ ?\d{1,4}|(?:the )?(?:next|previous) player)(?:'s)?"
_PHRASES = (
    rf"(?:(?:with|using|die|dice|symbol|face) )?{_DIE}",
    rf"(?:(?:on|against|from|target|opponent|defender) )?{_RIVAL}",
    rf"(?:(?:for|on|(?:to|and) (?:get|take|move)|gem|(?:gem )?colou?r) )?"
    rf"{_SOME}{_COLOUR}(?: gems?)?",
    rf"(?:to|and) {_VERB}",
    rf"(?:for )?{_SOME}(?:random )?gems?(?: from the bag)?(?: to the table)?",
    rf"{_SOME}(?:(?:remaining )?dice|rest|turn)",
)
# Each phrase is atomic, so that a long answer is not tried in every way that it can be split.
_MOVE = re.compile(
    rf"{I_WILL}(?:{_VERB}|{_DIE})(?>(?: ?[,:] ?| )(?:{'|'.join(_PHRASES)})\b)*{PLEASE}"
)
_UNFINISHED = re.compile(rf"{I_WILL}(?:play|use|using|mine|save|hold)")


def read_moves(answer: str, view: View) -> list[str]:
    """Every move that fits all that the answer says. What it leaves out stays open."""
    answer = " ".join(re.sub(r"[()]|_(?!\d)", " ", answer).split())
    if not _MOVE.fullmatch(answer) or _UNFINISHED.fullmatch(answer):
        return []
    verbs, symbols, colours = (_found(words, answer) for words in (_VERBS, _SYMBOLS, _COLOURS))
    places = _places(answer, view)
    if "give up" in answer:
        verbs = [verb for verb in verbs if verb != "challenge"]
    if "challenge" in verbs or (verbs == ["spend"] and symbols == ["head"]):
        verbs = [*(verb for verb in verbs if verb not in ("spend", "challenge")), "challenge"]
        symbols = [symbol for symbol in symbols if symbol != "head"]
    for named in (verbs, symbols, colours, places):
        if len(named) > 1:
            raise ReplyError(f"That names {listed(named)}. Make one move at a time.")
    if verbs != ["keep"] and _SEVERAL.search(answer):
        raise ReplyError("Dice are played one at a time. Name one die.")

    wanted = {*verbs, *symbols, *places}
    if verbs == ["challenge"] or (verbs != ["commit"] and symbols in ([], ["lantern"])):
        wanted |= set(colours)
    moves = [name for name in action_names(len(view.gems)) if wanted <= set(name.split())]
    if re.search(_REROLL, answer):
        return [move for move in moves if move in ("spend beer", "spend horns")]
    if verbs == ["commit"] and colours:
        return [move for move in moves if _captured_by(move.split()[1]) in colours]
    if symbols == ["head"] and not verbs:
        return moves + [name for name in action_names(len(view.gems)) if "challenge" in name]
    return moves


def _captured_by(symbol: str) -> str:
    return str(COLOURS[CAPTURES[SYMBOLS.index(symbol)]])


def _found(words: Mapping[str, str], answer: str) -> list[str]:
    return [name for name, pattern in words.items() if re.search(rf"\b({pattern})\b", answer)]


def _places(answer: str, view: View) -> list[str]:
    players = len(view.gems)
    places = [int(place) for place in re.findall(r"\+ ?(\d{1,4})", answer)]
    for seat in map(int, re.findall(r"\b(?:player|seat|p)[_ ]?(\d{1,4})", answer)):
        if seat >= players or seat == view.seat:
            raise ReplyError(f"player_{seat} is not one of your rivals.")
        places.append((seat - view.seat) % players)
    places += [1] * ("next" in answer) + [players - 1] * ("previous" in answer)
    return [f"+{place}" for place in dict.fromkeys(places)]
