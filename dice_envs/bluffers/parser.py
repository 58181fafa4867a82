"""Reading a Bluffer's Dice move as people write it: "three fours", "3 x 4's", "Bluff!"."""

import re

from dice_envs.errors import ReplyError
from dice_envs.text.wording import I_WILL, PLEASE, listed

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = (
    {word: value for value, word in enumerate(_SMALL)}
    | {word: 10 * tens for tens, word in enumerate(_TENS, 2)}
    | {"ace": 1, "deuce": 2, "trey": 3, "a": 1, "an": 1, "single": 1, "pair": 2}
)
_WORD = "|".join(sorted(_SMALL, key=len, reverse=True))
_QUANTITY = (
    rf"\d{{1,4}}|(?:{'|'.join(_TENS)})(?:[- ](?:{_WORD}))?|{_WORD}|(?:a )?(?:pair|single)|an?"
)
_FACE = rf"\d{{1,4}}|{_WORD}|ace|deuce|trey"
_JOINT = r" ?[x*,] ?|-| (?:(?:dice|die) )?(?:(?:of|times|showing|with) )?(?:(?:the |a )?{face})?"
_QUANTITY_IS = r"(?:quantity|count|amount|number)(?: of)? ?[:=]? ?"
_FACE_IS = r"(?:face(?: value)?|value|pips)(?: of)? ?[:=]? ?"
_CLAIMS = [
    re.compile(rf"[(\[]?{claim}(?P<plural>'?e?s)?[)\]]?(?: (?:in (?:all|total)|on the table))?")
    for quantity, face in [(f"(?P<quantity>{_QUANTITY})", f"(?P<face>{_FACE})")]
    for claim in (
        rf"{quantity}(?P<joint>{_JOINT.format(face=_FACE_IS)}){face}",
        rf"{_QUANTITY_IS}{quantity}(?P<joint>,? (?:and )?{_FACE_IS}){face}",
        rf"{_FACE_IS}{face}(?P<joint>,? (?:and )?{_QUANTITY_IS}){quantity}",
    )
]
_BIDDING = (
    r"(?:bid(?:ding)?|bet|say|claim|rais(?:e|ing)(?: it| you| the bid)?(?: to)?"
    r"|go(?: with| for| to)?|make it|(?:make|place) a bid of|my bid(?: is)?)"
)
_BID = re.compile(
    rf"{I_WILL}(?:(?:{_BIDDING}(?: ?[:,=] ?|[ _]|(?=\()))+(?:(?:that )?there are )?)?"
    rf"(?:at least )?(?P<claim>.+?){PLEASE}"
)
_RIVAL = r"(?:player[_ ]?\d{1,2}|you|him|her|them)"
_THEIR = rf"(?:{_RIVAL}'s|your|his|her|their|the|that|this|a)"
_CALL = re.compile(
    rf"(?:{I_WILL}(?:call(?:ing)?|challeng(?:e|ing))"
    rf"(?:[:,]? (?:it|that|{_RIVAL}))?(?: (?:a )?liar| out)?"
    rf"(?:[:,_ ] ?(?:{_THEIR} )?(?:(?:last|current|previous) )?(?:bluff|bs|bid|claim))?"
    rf"(?: on (?:it|that|{_RIVAL}))?"
    rf"(?::? (?:(?:of|on) )?(?:{_THEIR} )?(?:bid (?:of )?)?(?P<claim>.+?))??"
    # Whoever says "I bluff" or "I'm lying" speaks of their own bid.
    r"|bluff|liar|lie|dudo|doubt|i doubt it|i say (?:liar|dudo)"
    r"|(?:that's|that is|it's) a (?:bluff|lie)"
    r"|you(?:'re| are)? (?:bluffing|lying|lie|(?:a )?liar))"
    rf"(?:,? (?:target (?:player )?|opponent )?{_RIVAL})?{PLEASE}"
)
_EXACT = r"(?:spot[-_ ]?on|calz[ao]|exact(?:ly)?(?: right)?)"
_SPOT_ON = re.compile(
    rf"(?:{I_WILL}(?:call(?:ing)?|claim(?:ing)?|say|declare)(?::? |_))?"
    rf"(?:(?:it|that|(?:{_THEIR} )?bid)(?:'s| is)? )?{_EXACT}{PLEASE}"
)
# A call in a fixed JSON schema has a blank quantity or face, and then the other means nothing.
_FIELD = rf",? (?:{_QUANTITY_IS}|{_FACE_IS})"
_BLANK_FIELD = re.compile(rf"(?:{_FIELD}\d+)?{_FIELD}(?:0|-1|none|null|n/a)\b(?:{_FIELD}\d+)?")
_BARE_CALL = re.compile(rf"{I_WILL}call(?:ing)?[:,]? (?:bid )?")
# Sentences that go with a move, and are none by themselves.
_DISBELIEF = re.compile(
    r"i (?:don't|do not) (?:believe|buy) (?:you|it|that)|no way|not a chance|nice try|impossible"
    r"|(?:that's|that is) (?:too (?:many|high)|impossible)|show (?:me )?(?:your|the) dice"
)
_TAUNT = re.compile(
    r"(?:call|challenge) (?:me|it|that) if you (?:dare|like|want)|(?:top|beat) that|over to you"
    r"|your (?:turn|move)|i dare you(?: to call(?: me| it)?)?"
)


def read_moves(answer: str) -> list[str]:
    """The moves that the whole of an answer can be. It may say so twice, as in "Liar! I call"."""
    if moves := _moves(answer):
        return moves
    # After a bid, "(bluff)" describes that bid, and is no call.
    if answer.endswith(" (bluff)") and (moves := _moves(answer.removesuffix(" (bluff)"))):
        return moves
    if all(map(_moves, answer.split(" up to "))):
        raise ReplyError("That is a range of bids. Name one of them.")
    parts = [part for part in re.split(r"[!.,] | \(|\)$", answer) if part]
    doubts = [*filter(_DISBELIEF.fullmatch, parts)]
    readings = [_moves(part) for part in parts if not (part in doubts or _TAUNT.fullmatch(part))]
    if not readings or not all(readings):
        return []
    # "No way, three fours" may only repeat what a rival has said.
    readings += [["call"]] * bool(doubts)
    if shared := [move for move in readings[0] if all(move in each for each in readings)]:
        return shared
    named = dict.fromkeys(moves[0] for moves in readings)
    raise ReplyError(f"That could mean {listed(named, 'or')}. Name one move.")


def _moves(words: str) -> list[str]:
    if _SPOT_ON.fullmatch(_BLANK_FIELD.sub("", words)):
        return ["spot on"]
    if call := _CALL.fullmatch(_BLANK_FIELD.sub("", words)):
        if not call["claim"]:
            return ["call"]
        if bid := _bid(call["claim"]):
            # "I call three fours" doubts that bid if it has been made, and could make it if not.
            is_unclear = _BARE_CALL.fullmatch(words[: call.start("claim")])
            return ["call", bid] if is_unclear and not re.search(_FACE_IS, words) else ["call"]
    match = _BID.fullmatch(words)
    return [bid] if match and (bid := _bid(match["claim"])) else []


def _bid(words: str) -> str | None:
    match = next(filter(None, (claim.fullmatch(words) for claim in _CLAIMS)), None)
    if match is None:
        return None
    if match["quantity"] in _TENS and match["joint"] in " -" and not match["plural"]:
        raise ReplyError(f"{match[0]!r} reads as one number. Give a quantity and a face.")
    return f"bid {_value(match['quantity'])}x{_value(match['face'])}"


def _value(words: str) -> int:
    if words.isdecimal():
        return int(words)
    return sum(_VALUES[word] for word in re.split("[- ]", words.removeprefix("a ")))
