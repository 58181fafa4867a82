"""Finding the answer in a reply. Whether that answer is a move is for the game to say."""

import json
import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from dice_envs.errors import ReplyError
from dice_envs.text.json_answers import read_object
from dice_envs.text.remarks import changes_its_mind

ASK_FOR_ANSWER = 'Reply with one move alone, or end with a line that starts with "Move:".'

_PUNCTUATION = str.maketrans(
    {"\u200b": None, "\ufeff": None, "’": "'", "‘": "'", "×": "x", "−": "-", "–": "-", "\r": "\n"}
)
_THOUGHT = (
    r"(?:\w{1,12}[:_])?(?:think(?:ing)?|thoughts?|reason(?:ing)?|analysis|reflection|scratch_?pad"
    r"|monologue|rationale|plan)"
)
# Servers that strip the special tokens of gpt-oss leave its channels' names joined to the text.
_REASONING = re.compile(
    rf"(?P<opens>[<◁]\|?(?!end_)(?:begin_of_)?{_THOUGHT}(?: [^<>\n]{{0,80}})?\|?[>▷]"
    r"|\[think\]|<\|channel\|?> ?(?:analysis|thought)|<\|inner_prefix\|>|\Athinking\.\.\.\n"
    r"|(?-i:\A\s*analysis(?=\s?[A-Z0-9])|assistantanalysis))"
    r"|(?P<ends><\|end\|>)"
    rf"|[<◁]\|?(?:/|end_(?:of_)?){_THOUGHT} ?\|?[>▷]|\[/think\]|<\|channel\|> ?final|<channel\|>"
    r"|<\|inner_suffix\|>|\.\.\.done thinking\.|\[begin final response\]"
    r"|here(?: is|'s) my response:"
    r"|(?-i:assistant ?final|\Afinal(?=[A-Z{]))",
    re.IGNORECASE,
)
# Of Gemma's thought channel, they leave only the first word. The answer is joined to its end.
_STRIPPED_THOUGHT = re.compile(r"\s*thought\n")
_JOINT = re.compile(r"\n|(?<=[a-z0-9)][.!?])(?=[A-Za-z*<\[{])")
_CONTROL = re.compile(
    r"<\|\w{1,30}\|>|<\w+\|>|</s>|<end_of_turn>|\[END FINAL RESPONSE\]|```(?:\w+(?=\n))?"
)

# The ways to mark an answer.
_TAG = re.compile(r"<((?:final_)?(?:answer|move|action))>([^<]*)</\1>", re.IGNORECASE)
_LABEL = re.compile(
    r"(?:^|(?<=[.!?] )|(?<=[a-z][.!?])(?=\S)|(?<=, so ))[ #*_`-]{0,8}"
    r"(?:(?:so|therefore|thus),? |here(?: is|'s) )?"
    r"[*_]{0,2}(?:my |i |the )?(?:final |chosen )?(?:move|action|answer|decision)(?: is)?"
    r"[*_ ]{0,4}(?::|=>?|-?->|→|—|- )[*_\s]*(.*)",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = re.compile(
    r"^ {0,3}(?:#{1,6} [*_]{0,2}|\*\*|__)(?:my )?(?:final |chosen )?(?:move|action|answer|decision)"
    r"[*_ ]{0,4}\n\s*(.*)",
    re.IGNORECASE | re.MULTILINE,
)
_BOX = re.compile(r"\\boxed ?\{((?:[^{}]|\{[^{}]*\})*)\}")
_BRACKET = re.compile(r"\[([^\[\]\n]*)\](?=[*_`.! ]{0,8}(?:$|(?<= )[A-Z]))", re.MULTILINE)
_VERB_IN_BRACKETS = re.compile(
    r"\[(?:move|action|answer|(bid|raise|spend|commit|[a-z]+(?=\] (?-i:[a-z0-9]))))\]"
    r"[*_:]{0,3} (?=\S)(.{1,300})",
    re.IGNORECASE,
)
_BID_LABEL = re.compile(
    r"(?:^|(?<=[.!?] )|(?<=, so ))[ #*_`-]{0,8}(?:(?:so|therefore|thus),? )?[*_]{0,2}"
    r"(?:my (?:final )?|final )?(bid)(?: is)?[*_ ]{0,4}:[*_\s]*(.*)",
    re.IGNORECASE | re.MULTILINE,
)
_DECODER = json.JSONDecoder(strict=False)
_OBJECT = re.compile(r'\{\s*["\']')

# What the words around a mark may say.
_SENTENCE_END = re.compile(r"\.(?<!e\.g\.)[*_]* |![*_]* |\?[*_]* |\n|, (?:so|but) ")
_HEDGE = re.compile(
    r"\b(if|unless|whether|could|might|maybe|perhaps|either|or|not|never|(?<!'d )like|such as|e\.g"
    r"|examples?|format|options?|alternatives?|alternatively|consider\w*|previous|last|was)\b|n't\b"
)
_HEADING_OF_CASES = re.compile(
    r"^(if|my options|options|possible)\b|\b(examples?|format|like this|could|moves are)\b"
)
_DECIDED = re.compile(
    r"((so|therefore|thus),? ?)?"
    r"(i('ll| will|'m going to| am going to)?( (choose|decide|play|say|bid|go with|go for)( to)?)?"
    r"|my (final )?(move|action|answer|bid)( is( to)?)?)?"
    r":?"
)

# Sentences that give an answer without a mark.
_FIRST_SENTENCE = re.compile(r"[*_`]*I(?:'ll| will)? [^.!?\n]+(?=[.!][*_`]*\s)|[^\n]+(?=\n)")
_LAST_SENTENCE = re.compile(
    r"(?:^|(?<=[.!] )|(?<=, so ))[*_]{0,2}(?:(?:so|therefore|thus),? )?(?:"
    r"(?:my|the) (?:final |chosen )?(?:move|action|answer|decision|choice|(bid)) (?:is|will be)"
    r"(?: to)? ([^.!?\n]+)[.!*_`]*|"
    r"(i(?:'ll| will)? (?:(?!, so )[^.!?\n])+)[.!][*_`]*)\Z",
    re.IGNORECASE | re.MULTILINE,
)
_SUPPOSING = re.compile(r"\b(if|suppos\w+|assum\w+|imagine|case|option|scenario|say|example)\b")
_LIST_MARKER = re.compile(r"\A(?:1[.)]|[-*>•]) (?=.*\Z)")
_NEARBY = 300  # characters before a mark, in which its sentence is looked for


class Answer(NamedTuple):
    """What a reply offers as its move, and the words around that which could contradict it."""

    readings: tuple[str, ...]  # Ways to say the move, the best first.
    may_have_remark: bool = False  # Whether a remark may follow the move within a reading.
    remark: str = ""  # The rest of the mark's line.
    extras: tuple[str, ...] = ()  # The values of a JSON object's unknown keys.
    later: str = ""  # The lines after the mark.
    otherwise: tuple["Answer", ...] = ()  # To try in turn, if no reading is a move.


class _Mark(NamedTuple):
    start: int
    end: int
    kind: str
    answer: Answer


def find_answers(reply: str) -> list[Answer]:
    """What a reply marks as its answer, outside its reasoning; or else all of that text.

    Where there are several, the last counts, and the others must not contradict it.
    """
    text = _outside_reasoning(unicodedata.normalize("NFKC", reply).translate(_PUNCTUATION))
    marks = _marks(text)
    if not marks:
        return [_unmarked(text.strip())]
    last = marks[-1]
    if changes_its_mind(after := text[last.end :].lower()):
        raise ReplyError(f"You went on to change your mind. {ASK_FOR_ANSWER}")
    remark, _, later = after.partition("\n")
    if "\n" in text[last.start : last.end] and last.kind == "label":
        # An answer on the line below its label may be only the first item of a list.
        remark = "; " + later.partition("\n")[0]

    def is_draft(mark: _Mark, following: _Mark) -> bool:
        between = text[mark.end : following.start]
        return mark.kind == last.kind != "bracket" and len(between.split()) > 1

    standing = (mark.answer for mark, following in pairwise(marks) if not is_draft(mark, following))
    # The move may run on past its mark, as in "Bid: 3\nFace: 5".
    readings = (*last.answer.readings, text)
    final = last.answer._replace(readings=readings, remark=remark, later=later)
    return [*dict.fromkeys(standing), final]


def plain(answer: str) -> str:
    """The answer in lower case on one line, without Markdown, LaTeX, quotes or a full stop."""
    answer = re.sub(
        r"\\(?:text\w*|math\w+)|\\[ ,;()\[\]]|[{}$]", " ", answer.replace(r"\times", "x")
    )
    answer = " ".join(re.sub(r"\*\*|`", "", answer).replace(r"\_", "_").lower().split())
    if answer.endswith("..."):
        return answer  # a thought that trails off
    answer = answer.strip("*_\"'“”.! ")
    inner = re.fullmatch(r"\[([^\[\]]*)\]|<([^<>]*)>", answer)
    return (inner[1] or inner[2] or "").strip() if inner else answer


def _unmarked(text: str) -> Answer:
    """All of the text; or else a move that opens it, or a declaration that ends it."""
    otherwise = []
    first = None if text.endswith("...") else _FIRST_SENTENCE.match(text)  # a thought may follow
    if first and not changes_its_mind(rest := text[first.end() :].lower()):
        remark = ". ".join(line.strip(". ") for line in rest.split("\n"))
        otherwise.append(Answer((first[0],), remark=remark, later=rest))
    if last := _LAST_SENTENCE.search(text, max(0, len(text) - _NEARBY)):
        before = text[: last.start()].lower()
        above = before.rstrip(".!, \n").removesuffix(", so")
        if not _SUPPOSING.search(_lead_in(above, len(above))):
            otherwise.append(Answer((" ".join(filter(None, last.groups())),), later=before))
    return Answer((_LIST_MARKER.sub("", text),), otherwise=tuple(otherwise))


def _outside_reasoning(text: str) -> str:
    """Drop reasoning blocks. One that lacks a tag runs to that end of the reply."""
    if _STRIPPED_THOUGHT.match(text) and "<channel|>" not in text:
        text = _JOINT.split(text.rstrip())[-1]
    kept: list[str] = []
    depth = start = 0
    for tag in _REASONING.finditer(text):
        if tag["ends"] and not depth:  # Some models end every reply with this token.
            continue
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
    """The marks in order. A mark inside another is left to `_unwrapped`."""
    objects = list(_objects(text))
    found = [
        each for each in objects if each.answer.readings and not _is_mentioned(text, each.start)
    ]
    text = _blanked(text, objects)

    def marked(kind: str, pattern: re.Pattern[str], needs_decision: bool = False) -> list[_Mark]:
        return [
            _Mark(*match.span(), kind, _answer_in(match, may_have_remark=kind != "bracket"))
            for match in pattern.finditer(text)
            if "\0" not in match[0]
            and (not needs_decision or _is_decision(text, match))
            and not _is_mentioned(text, match.start())
        ]

    found += marked("tag", _TAG) + marked("box", _BOX)
    found += marked("label", _LABEL) + marked("label", _HEADING)
    # These may hold dice, asides or a rival's bid, so they count only where nothing else is marked.
    found = found or [
        *marked("label", _BID_LABEL),
        *marked("verb", _VERB_IN_BRACKETS, needs_decision=True),
        *marked("bracket", _BRACKET, needs_decision=True),
    ]
    marks: list[_Mark] = []
    for mark in sorted(found, key=lambda mark: (mark.start, -mark.end)):
        if not marks or mark.start >= marks[-1].end:
            marks.append(mark)
    return marks


def _blanked(text: str, objects: list[_Mark]) -> str:
    """The text with NULs in place of its JSON objects, since what they quote marks nothing."""
    pieces, end = [], 0
    for mark in objects:
        pieces += [text[end : mark.start], "\0" * (mark.end - mark.start)]
        end = mark.end
    return "".join([*pieces, text[end:]])


def _answer_in(match: re.Match[str], may_have_remark: bool) -> Answer:
    *verbs, words = match.groups("")
    verbs = verbs if match.re in (_BID_LABEL, _VERB_IN_BRACKETS) else []
    return Answer((" ".join([*verbs, _unwrapped(words)]),), may_have_remark)


def _is_decision(text: str, bracket: re.Match[str]) -> bool:
    has_words = re.search("[a-zA-Z]", bracket[0])
    return bool(has_words and _DECIDED.fullmatch(_lead_in(text, bracket.start())))


def _unwrapped(answer: str) -> str:
    """Remove the inner mark of an answer like "<answer>Move: call</answer>"."""
    for pattern in (_LABEL, _TAG, _BOX):
        bare = answer.strip().strip("$*. ")
        if match := pattern.match(bare):
            answer = match.groups()[-1] + bare[match.end() :]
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
            value, end = _DECODER.raw_decode(source, start)
            readings, extras, has_move_key = read_object(value)
        except (ValueError, RecursionError):
            yield _Mark(start, len(text), "json", Answer(()))
            return
        # Without a key for the move, an object within a sentence may only describe the table.
        is_answer = readings and (has_move_key or _DECIDED.fullmatch(_lead_in(text, start)))
        yield _Mark(start, end, "json", Answer(readings if is_answer else (), extras=extras))
