"""Putting a JSON answer into words, which a game's parser can then read."""

import re
from typing import Any, NamedTuple

# These keys hold the move, or an object that holds it.
_MOVE_KEY = re.compile(
    r"((final|chosen|selected|actual|real|best|my|action|move) )?"
    r"(move|action|answer|decision|choice|type|name|arguments|parameters)"
    r"|args|params|details|response|output"
)
# These keys name a move by themselves, as in {"call": true} and {"bid": [3, 5]}.
_VERB_KEY = re.compile("bid|raise|call|challenge|spot on|spend|commit|keep|roll|pass")
_DETAIL_KEY = re.compile(
    r"(bid |face |die |gem |target )?"
    r"(quantity|count|amount|number|face|value|pips|die|dice|symbol|colou?r|gem|player|target"
    r"|opponent|defender)"
)
_COMMENT_KEY = re.compile(
    "reason|thought|think|expla|analy|rational|justif|comment|confiden|note|strateg|why|message"
    "|alternativ|backup|utter|speech|talk|taunt|banter|^says?$"
)
_STATE_KEY = re.compile("previous|last|prior|current|standing|history|opponent|hand|dice")
# With one of these keys, the object is about a move that is not being made.
_CONDITION_KEY = re.compile(
    r"(only )?(if|when|unless)|condition\w*|bidder|(made |bid )?by"
    r"|(is )?(hypothetical|example|draft|tentative|rejected|cancell?ed)"
)
_CONSENT_KEY = re.compile(r"(is |should )?(final|confirm(ed)?|decided|execute|play|legal|valid)")
_UNDECIDED = re.compile(
    r"\W*(considering|draft|tentative|rejected|hypothetical|example|history|undecided|maybe|cancell?ed)\W*"
)


class JsonAnswer(NamedTuple):
    readings: tuple[str, ...]  # Ways to say it, the best first. There are none if it is no answer.
    extras: tuple[str, ...]  # The values of unknown keys, which must not contradict the move.
    has_move_key: bool


def read_object(value: dict[str, Any]) -> JsonAnswer:
    """{"face": 4, "action": "bid", "quantity": 3} reads "bid face 4 quantity 3".

    Unknown keys are left out only where another key names the move. Otherwise they may be what
    shows that the object describes the table.
    """
    fields = _Fields()
    fields.add(value)
    verbs, details = " ".join(dict.fromkeys(fields.verbs)), " ".join(fields.details)
    readings = [" ".join([verbs, details, *fields.unknown])]
    if verbs or any(_VERB_KEY.fullmatch(_words(key)) for key in value):
        # The details may repeat the move, as in {"move": "bid 3x4", "quantity": 3, "face": 4}.
        readings += [f"{verbs} {details}", *[f"{verbs}. {details}"] * bool(verbs and details)]
        # The player may be the speaker, and no target.
        readings.append(" ".join([verbs, *(e for e in fields.details if not _is_player(e))]))
    return JsonAnswer(
        ("not a move",) if fields.is_conditional else tuple(filter(str.strip, readings)),
        (*fields.extras, *filter(_is_player, fields.details)),
        any(_MOVE_KEY.fullmatch(_words(key)) for key in value),
    )


class _Fields:
    """The fields of an object and of those inside it, in words, sorted by their kind."""

    def __init__(self) -> None:
        self.verbs: list[str] = []
        self.details: list[str] = []
        self.unknown: list[str] = []
        self.extras: list[str] = []
        self.is_conditional = False

    def add(self, fields: dict[str, Any]) -> None:
        fields = {_words(key): value for key, value in fields.items()}
        has_move = any(isinstance(fields.get(key), str) for key in ("move", "action"))
        for key, value in fields.items():
            self.is_conditional |= value is False and bool(_CONSENT_KEY.fullmatch(key))
            if value is None or value is False or value == "" or _COMMENT_KEY.search(key):
                continue
            is_a_hand = key == "dice" and isinstance(value, list | dict)
            is_a_chance = isinstance(value, float) and 0 < value < 1
            is_detail = _DETAIL_KEY.fullmatch(key) and not (is_a_hand or is_a_chance)
            if _MOVE_KEY.fullmatch(key) and not (has_move and key in ("name", "type")):
                self._add_known(self.verbs, "", value)
            elif _VERB_KEY.fullmatch(key) or is_detail:
                self._add_known(self.details, re.sub("^bid ", "", key), value)
            else:
                said = _in_words(value)
                self.unknown.append(key if value is True else f"{key} {said}")
                if isinstance(value, str) and not _STATE_KEY.search(key):
                    self.extras.append(said.lower())
                self.is_conditional |= bool(
                    _CONDITION_KEY.fullmatch(key) or _UNDECIDED.fullmatch(said.lower())
                )

    def _add_known(self, kind: list[str], label: str, value: Any) -> None:
        if isinstance(value, dict):
            self.details += [label] * bool(label)
            self.add(value)
        else:
            kind.append(label if value is True else f"{label} {_in_words(value)}".strip())


def _is_player(detail: str) -> bool:
    return detail.startswith("player ")


def _words(key: str) -> str:
    return re.sub("_|(?<=[a-z])(?=[A-Z])", " ", key).lower()


def _in_words(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    if isinstance(value, dict):
        return " ".join(f"{_words(key)} {_in_words(inner)}" for key, inner in value.items())
    return f"{value:g}" if isinstance(value, float) else str(value)
