"""The words that follow a marked answer, and whether they leave that answer standing.

Every function here takes text in lower case.
"""

import re
from collections.abc import Iterator

_BREAK = re.compile(
    r"(?<!\.)[.!][*_`\"]* |[,;:] | ?[(—]| (?:-{1,2}|->|→|//|#|\|) | (?=\[)"
    r"| (?=(?:because|since|as|given) |[\u2600-\u27bf\U0001f300-\U0001faff])"
)
_CLAUSE_END = re.compile(r"[()\[\]—;:]|[.!?,](?:\W|$)| - |\b(?:but|so|and(?! then))\b")
_LATER = re.compile(r"[.!] +(?:then|next|after\w*)\b[^.!]*")
_CLAUSE_START = r"(?:^|[.!?,;:(—-])[\W_]{0,8}(?:(?:hmm+|oh|ok|but|and|well)\W{1,3})?"

_SECOND_THOUGHTS = (
    r"(?:wait|actually|on second thought|scratch that|correction|never ?mind|i take (?:that|it) "
    r"back|just kidding|i meant?|make (?:that|it)|or|no(?:pe)?(?= ?[,.!)—-]|\W*$)|oops|whoops)\b"
)
_CHANGE_OF_MIND = re.compile(
    rf"(?:^|[.!?] )\W{{0,8}}(?:(?:hmm+|oh|no|but)\W{{1,3}})?{_SECOND_THOUGHTS}", re.MULTILINE
)
_RETRACTION = re.compile(
    rf"{_CLAUSE_START}(?:{_SECOND_THOUGHTS}"
    r"|(?:sorry|jk|otherwise|else|alternatively|unless|provided|assuming|depending|should i"
    r"|not (?:really|yet|now|this|today|sure|final|my)|not\W*$|on reflection|let me)\b"
    # A verdict on the answer itself has no subject of its own, unlike "raising is too risky".
    r"|(?:(?:that|this|it|which)(?:'s|'d be| is| was| seems| (?:would|could|might) be) )?"
    r"(?:just |only |probably )?(?:an? |the |one |my )?"
    r"(?:too (?:risky|dangerous)|mistake|(?:bad|terrible|poor|wrong) (?:idea|move|choice)|illegal"
    r"|invalid|not (?:legal|allowed|possible)|rejected|example|draft|option|possibility|tentative"
    r"|tempting|hypothetical\w*|placeholder|(?:last|previous) (?:move|turn|round))\b)"
    r"|\b(?:only (?:if|when|after)|instead(?! of)|rather(?! than)|kidding|joking|disregard"
    r"|ignore (?:that|this)|reconsider\w*|rethink|retract|withdraw|cancel|chang(?:e|ed|ing) (?:my"
    r"|that|it|to)|switch(?:ing)? to|(?:is|be|seems) (?:better|safer|wiser)(?! than)|better (?:to"
    r"|yet)|(?:or|but) (?:maybe|perhaps)|(?:won't|will not|not going to) (?:do|play) (?:that|it)"
    r"|as (?:an example|long as|soon as|a last resort))\b"
)
# "Call, if he raises" is conditional. "Call. If I raise, I lose" gives a reason.
_CONDITION = re.compile(
    r"[\W_]*(?:but )?(?:(?:if|when|once|after|in case)\b(?![^.!()]*, \w)"
    r"|(?:maybe|perhaps|possibly|later|next (?:turn|round|time))\b)"
)


def splits(answer: str, longest: int) -> Iterator[tuple[str, str]]:
    """Each way to part an answer into a move and a remark, with the longest move first."""
    for found in reversed(list(_BREAK.finditer(answer[:longest]))):
        yield answer[: found.start()], answer[found.start() :]


def changes_its_mind(text: str) -> bool:
    """Whether any sentence of the text after an answer begins by taking something back."""
    return bool(_CHANGE_OF_MIND.search(text))


def takes_back(remark: str) -> bool:
    """Whether a remark on an answer's own line withdraws it, doubts it or sets a condition."""
    return bool(_CONDITION.match(remark) or _RETRACTION.search(remark))


def clauses(remark: str) -> list[str]:
    """The parts of a remark that could each be another move. Plans for later are left out."""
    parts = _CLAUSE_END.split(_LATER.sub("", remark))
    return [re.sub(r"\b(?:should|must|have to|need to|had better) ", "", part) for part in parts]


def declarations(text: str) -> list[str]:
    """The sentences of a text that could declare a move in the first person."""
    sentences = (each.strip("*_ ") for each in re.split(r"[.!] |\n", text))
    openings = (re.fullmatch(r"(?:(?:so|but),? )?(i\b.*)", each) for each in sentences)
    return [found[1] for found in openings if found]
