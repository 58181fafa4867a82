"""Reading a Bluffer's Dice move as people write it: "three fours", "3 x 4's", "Bluff!"."""

import re

from dice_envs.errors import ReplyError
from dice_envs.text.wording import listed, refuse_negation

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
_JOINT = r" ?[x*,] ?|-| (?:(?:dice|die) )?(?:(?:of|times|showing|with) )?(?:(?:the )?face )?"
_BID = re.compile(
    rf"(?<![\w-])(?<!\d[.,/])(?P<quantity>{_QUANTITY})(?P<joint>{_JOINT})(?P<face>{_FACE})"
    r"(?P<plural>'?e?s)?(?!\w|[.,/]\d)"
)
_CALL = re.compile(r"\b(call(ing|s)?|bluff(ing)?|liar|lying|dudo|doubt|challenge)\b")
_NUMBER = re.compile(rf"\b(\d+|{_WORD}|{'|'.join(_TENS)}|hundred)(e?s)?\b")


def read_moves(reply: str) -> list[str]:
    reply = re.sub(r"player[_ ]?\d+", "", reply)
    moves = [_bid(match) for match in _BID.finditer(reply)] + ["call"] * bool(_CALL.search(reply))
    moves = list(dict.fromkeys(moves))
    if len(moves) > 1:
        raise ReplyError(f"That could mean {listed(moves, 'or')}. Name one move.")
    if moves:
        refuse_negation(reply)
        if _NUMBER.search(_BID.sub("", reply)):
            raise ReplyError("That has a number too many. Give one quantity and one face, or call.")
    return moves


def _bid(match: re.Match[str]) -> str:
    quantity, face = _value(match["quantity"]), _value(match["face"])
    if match["quantity"] in _TENS and match["joint"] in " -" and not match["plural"]:
        raise ReplyError(f"{match[0]!r} reads as one number. Give a quantity and a face.")
    return f"bid {quantity}x{face}"


def _value(words: str) -> int:
    if words.isdecimal():
        return int(words)
    return sum(_VALUES[word] for word in re.split("[- ]", words.removeprefix("a ")))
