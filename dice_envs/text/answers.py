"""Finding the answer in a reply. Whether that answer is a move is for the game to say."""

import json
import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from dice_envs.errors import ReplyError

ASK_FOR_ANSWER = 'Reply with one move alone, or end with a line that starts with "Move:".'

_PUNCTUATION = str.maketrans(
    {"\u200b": None, "\ufeff": None, "’": "'", "‘": "'", "×": "x", "−": "-", "–": "-", "\r": "\n"}
)
_THOUGHT = (
    r"(?:\w{1,12}[:_])?(?:think(?:ing)?|thoughts?|reason(?:ing)?|analysis|reflection|scratch_?pad"
    r"|monologue|rationale|plan)"
)
_REASONING = re.compile(
    rf"(?P<opens>[<◁]{_THOUGHT}(?: [^<>\n]{{0,80}})?[>▷]|\[think\]|<\|begin_of_thought\|>"
    r"|<\|channel\|>analysis)"
    rf"|[<◁]/{_THOUGHT} ?[>▷]|\[/think\]|<\|end_of_thought\|>|<\|channel\|>final",
    re.IGNORECASE,
)
_CONTROL = re.compile(r"<\|\w{1,30}\|>|</s>|<end_of_turn>|```(?:\w+(?=\n))?")

# The ways to mark an answer.
_TAG = re.compile(r"<((?:final_)?(?:answer|move|action))>([^<]*)</\1>", re.IGNORECASE)
_LABEL = re.compile(
    r"(?:^|(?<=[.!?] )|(?<=, so ))[ #*_`-]{0,8}(?:(?:so|therefore|thus),? |here(?: is|'s) )?"
    r"[*_]{0,2}(?:my |i |the )?(?:final |chosen )?(?:move|action|answer|decision)(?: is)?"
    r"[*_ ]{0,4}:[*_\s]*(.*)",
    re.IGNORECASE | re.MULTILINE,
)
_BOX = re.compile(r"\\boxed ?\{((?:[^{}]|\{[^{}]*\})*)\}")
_BRACKET = re.compile(r"\[([^\[\]\n]*)\](?=[*_`.! ]{0,8}(?:$|(?<= )[A-Z]))", re.MULTILINE)
_OBJECT = re.compile(r'\{\s*["\']')

# What the words around a mark may say.
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?][*_]* |\n|, (?:so|but) ")
_HEDGE = re.compile(
    r"\b(if|unless|whether|could|might|maybe|perhaps|either|or|not|never|(?<!'d )like|such as|e\.g"
    r"|examples?|format|options?|alternatives?|alternatively|consider\w*|previous|last|was)\b|n't\b"
)
_HEADING_OF_CASES = re.compile(
    r"^(if|my options|options|possible)\b|\b(examples?|format|like this|could|moves are)\b"
)
_DECIDED = re.compile(
    r"((so|therefore|thus),? ?)?"
    r"(i('ll| will)?( (choose|play|say|bid|go with))?|my (final )?(move|action|answer|bid)( is)?)?"
    r":?"
)
_SECOND_THOUGHTS = re.compile(
    r"(?:^|[.!?] )\W{0,8}(?:(?:hmm+|oh|no|but)\W{1,3})?"
    r"(?:wait|actually|on second thought|scratch that|correction|never mind|i take that back)\b",
    re.IGNORECASE | re.MULTILINE,
)

_MOVE_KEY = re.compile(
    r"(final_|action_|move_)?(move|action|answer|decision|choice|type|name|arguments|parameters)"
)
_COMMENT_KEY = re.compile(
    "reason|thought|think|expla|analy|rational|justif|comment|confiden|note|strateg|why|message"
    "|alternativ|backup"
)
_NEARBY = 300  # characters before a mark, in which its sentence is looked for


class _Mark(NamedTuple):
    start: int
    end: int
    kind: str
    answer: str


def find_answers(reply: str) -> list[str]:
    """What a reply marks as its answer, outside its reasoning; or else all of that text.

    Where there are several, the last counts, and the others must not contradict it.
    """
    text = _outside_reasoning(unicodedata.normalize("NFKC", reply).translate(_PUNCTUATION))
    marks = _marks(text)
    if not marks:
        return [text]
    last = marks[-1]
    if _SECOND_THOUGHTS.search(text[last.end :]):
        raise ReplyError(f"You went on to change your mind. {ASK_FOR_ANSWER}")

    def is_draft(mark: _Mark, following: _Mark) -> bool:
        between = text[mark.end : following.start]
        return mark.kind == last.kind != "bracket" and len(between.split()) > 1

    standing = [mark for mark, following in pairwise(marks) if not is_draft(mark, following)]
    return [_unwrapped(mark.answer) for mark in (*standing, last)]


def plain(answer: str) -> str:
    """In lower case, on one line, and without Markdown, LaTeX, quotes or a full stop."""
    answer = re.sub(
        r"\\(?:text\w*|math\w+)|\\[ ,;()\[\]]|[{}$]", " ", answer.replace(r"\times", "x")
    )
    answer = " ".join(re.sub(r"\*\*|`", "", answer).replace(r"\_", "_").lower().split())
    if answer.endswith("..."):
        return answer  # a thought that trails off
    answer = answer.strip("*_\"'“”.! ")
    inner = re.fullmatch(r"\[([^\[\]]*)\]|<([^<>]*)>", answer)
    return (inner[1] or inner[2] or "").strip() if inner else answer


def _outside_reasoning(text: str) -> str:
    """A block that never closes runs to the end. One that never opened began with the reply."""
    kept: list[str] = []
    depth = start = 0
    for tag in _REASONING.finditer(text):
        if tag["opens"]:
            kept += [] if depth else [text[start : tag.start()]]
            depth += 1
        else:
            kept = kept if depth else []
            depth, start = max(0, depth - 1), tag.end()
    if depth and not "".join(kept).strip():
        raise ReplyError(f"Your reasoning stops before any answer. {ASK_FOR_ANSWER}")
    # What precedes an unfinished thought is no answer unless it is marked as one.
    return _CONTROL.sub("\n", "\n".join([*kept, "..." if depth else text[start:]]))


def _marks(text: str) -> list[_Mark]:
    """In order. A mark inside another is left to `_unwrapped`."""
    objects = list(_objects(text))
    found = [mark for mark in objects if mark.answer and not _is_mentioned(text, mark.start)]
    for mark in objects:  # what JSON quotes marks nothing
        text = text[: mark.start] + "\0" * (mark.end - mark.start) + text[mark.end :]
    for kind, pattern in (("tag", _TAG), ("box", _BOX), ("label", _LABEL)):
        found += [
            _Mark(*match.span(), kind, match.groups()[-1])
            for match in pattern.finditer(text)
            if "\0" not in match[0] and not _is_mentioned(text, match.start())
        ]
    # Brackets hold dice and asides too, so they count only where nothing else is marked.
    found = found or [
        _Mark(*match.span(), "bracket", match[1])
        for match in _BRACKET.finditer(text)
        if re.search("[a-zA-Z]", match[1])
        and _DECIDED.fullmatch(_lead_in(text, match.start()))
        and not _is_mentioned(text, match.start())
    ]
    marks: list[_Mark] = []
    for mark in sorted(found):
        if not marks or mark.start >= marks[-1].end:
            marks.append(mark)
    return marks


def _unwrapped(answer: str) -> str:
    """For an answer that is marked twice, as in "<answer>Move: call</answer>"."""
    for pattern in (_LABEL, _TAG, _BOX):
        if match := pattern.fullmatch(answer.strip().strip("$*. ")):
            answer = match.groups()[-1]
    return answer


def _lead_in(text: str, start: int) -> str:
    sentence = _SENTENCE_END.split(text[max(0, start - _NEARBY) : start])[-1]
    return sentence.lower().strip("*_` ")


def _is_mentioned(text: str, start: int) -> bool:
    """Whether a mark is only spoken of, by its own sentence or by a heading just above it."""
    if lead_in := _lead_in(text, start):
        return bool(_HEDGE.search(lead_in))
    above = text[max(0, start - _NEARBY) : start].rstrip().rstrip("*_")
    return above.endswith(":") and bool(_HEADING_OF_CASES.search(_lead_in(above, len(above))))


def _objects(text: str) -> Iterator[_Mark]:
    """Each JSON object. One that is cut short runs to the end, and has no answer."""
    end, requoted = 0, text.replace("'", '"')
    while opening := _OBJECT.search(text, end):
        start = opening.start()
        source = requoted if opening[0].endswith("'") else text
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(source, start)
            answer = _in_words(value)
        except (ValueError, RecursionError):
            yield _Mark(start, len(text), "json", "")
            return
        # Without a key for the move, an object within a sentence may only describe the table.
        is_move = any(_MOVE_KEY.fullmatch(key.lower()) for key in value)
        is_apart = _DECIDED.fullmatch(_lead_in(text, start))
        yield _Mark(start, end, "json", answer if is_move or is_apart else "")


def _in_words(value: Any) -> str:
    """{"face": 4, "action": "bid", "quantity": 3} reads "bid face 4 quantity 3"."""
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    if not isinstance(value, dict):
        return f"{value:g}" if isinstance(value, float) else str(value)
    verbs, details = [], []
    for key, inner in ((key.lower(), inner) for key, inner in value.items()):
        if inner is None or inner is False or inner == "" or _COMMENT_KEY.search(key):
            continue
        if _MOVE_KEY.fullmatch(key) and not isinstance(inner, dict):
            verbs.append(_in_words(inner))
        else:
            label = "" if _MOVE_KEY.fullmatch(key) else key.replace("_", " ")
            details.append(label if inner is True else f"{label} {_in_words(inner)}")
    return " ".join([*verbs, *details]).strip()
