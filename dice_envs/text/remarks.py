"""The words that follow a marked answer, and whether they leave that answer standing.

Every function here takes text in lower case.
"""

import re
from collections.abc import Collection, Iterator

_BREAK = re.compile(
    r"(?<!\.)[.!][*_`\"]* |[,;:] | ?[(—]| (?:-{1,2}|//|#|\|) | (?=\[)"
    r"| (?=(?:because|since|given|which|to (?:keep|put|stay|force|pressure|be)"
    r"|as (?:i|he|she|they|there|it|my|the))\b|[\u2600-\u27bf\U0001f300-\U0001faff])"
)
_CLAUSE_END = re.compile(r"[()\[\]—;:]|[.!?,](?:\W|$)| - |\b(?:but|so|and(?! then))\b")
_LATER = re.compile(r"[.!] +(?:then|next|after\w*)\b[^.!]*")
_CLAUSE_START = r"(?:^|[.!?,;:(—-])[\W_]{0,8}(?:(?:oh|ok|but|and|well)\W{1,3})?"

_SECOND_THOUGHTS = (
    r"(?:wait|actually|on second thought|scratch that|correction|never ?mind|i take (?:that|it) "
    r"back|just kidding|i meant?|make that|or|no(?:pe)?(?= ?[,.!)—-]|\W*$)|oops|whoops|hold on"
    r"|hmm+|then again|on reflection)\b"
)
_CHANGE_OF_MIND = re.compile(
    rf"(?:^|[.!?] )\W{{0,8}}(?:(?:oh|no|but)\W{{1,3}})?{_SECOND_THOUGHTS}", re.MULTILINE
)
_DOUBT_AT_START = (
    r"(?:jk|otherwise|else|alternatively|however|unless|provided|assuming|depending|should i|said"
    r"|make it|no wait|let me (?:think|re|check|try|fix|correct)\w*|i'd (?:say|play|do)"
    r"|not (?:really|yet|now|this|today|sure|final|my)|(?:player_?\d+'s|his|her|their) move)\b"
)
# A verdict on the answer itself has no subject of its own, unlike "raising is too risky".
_VERDICT = (
    r"(?:(?:that|this|it|which)(?:'s|'d be| is| was| seems| (?:would|could|might) be) |was )?"
    r"(?:just |only |probably )?(?:an? |the |one |my )?"
    r"(?:too (?:risky|dangerous)|mistake|(?:bad|terrible|poor|wrong) (?:idea|move|choice)|illegal"
    r"|invalid|not (?:legal|allowed|possible)|rejected|example|draft|option|possibility|tentative"
    r"|tempting|hypothetical\w*|placeholder|what i(?:'d| would)"
    r"|(?:last|previous) (?:move|turn|round|bid)(?!'| (?:is|was|seems|looks|of)\b))\b"
)
_DOUBT_ANYWHERE = (
    r"(?:only (?:if|when|after)|instead(?! of)|rather(?!(?: \w+)? than)|kidding|joking|disregard"
    r"|ignore (?:that|this)|reconsider\w*|rethink|retract|withdraw|cancel|on the other hand"
    r"|chang(?:e|ed|ing) (?:my|that|it|to)|switch(?:ing)? to|(?:or|but) (?:maybe|perhaps)"
    r"|(?:is|be|seems) (?:better|safer|wiser)(?! than)|better (?:to|yet)"
    r"|as (?:an example|long as|soon as|a last resort))\b"
)
# A denial without an object of its own is about the answer, as in "(probably not)".
_DENIAL = (
    r"(?:\bnot|\b(?:wo|ca|should|would)n't)\W*$"
    r"|(?:\bnot|n't)(?: \w+){0,2} (?:do|play|make|mean) (?:that|it|this)\b"
)
_RETRACTION = re.compile(
    rf"{_CLAUSE_START}(?:{_SECOND_THOUGHTS}|{_DOUBT_AT_START}|{_VERDICT})"
    rf"|\b{_DOUBT_ANYWHERE}|{_DENIAL}"
)
# "Call, if he raises" is conditional. "Call. If I raise, I lose" gives a reason.
_CONDITION = re.compile(
    r"[^\w.!]*(?:but )?(?:if|when|once|after)\b"
    r"|[\W_]*(?:but )?(?:(?:if|when|once|after|in case)\b(?![^.!()]*, \w)"
    r"|(?:maybe|perhaps|possibly|later|next (?:turn|round|time))\b|(?<!\+)\b\d+\W*$)"
)

# The words before or after another move that show it to be a rival's, or one that is turned down.
_DISMISSED_BEFORE = re.compile(
    r"(?:\b(?:than|instead of|not|no|never|avoid\w*|without|risky|early|he|she|they|him|them|you"
    r"|his|her|their|opponents?|player_?\d+|if i|invit\w+|risk\w*|surviv\w+|against)|n't)"
    r"(?:'\w+)?(?: \w+){0,2} $"
)
_DISMISSED_AFTER = re.compile(
    r" ?(?:\w+ ){0,2}(?:is|would be|seems|looks|feels|would)(?:n't| not| (?:\w+ )?(?:too \w|risky"
    r"|riskier|unlikely|worse|bad|unsafe|unwise|dangerous|premature|stretch|lose|fail))"
)
LONGEST_MENTION = 4  # words


def splits(answer: str, longest: int) -> Iterator[tuple[str, str]]:
    """Each way to part an answer into a move and a remark, with the longest move first."""
    for found in reversed(list(_BREAK.finditer(answer[:longest]))):
        move = answer[: found.start()]
        if move.strip("*_`\"' ") != "bluff":  # With a remark, that may announce the speaker's own.
            yield move, answer[found.start() :]


def mentions(remark: str, openings: Collection[str]) -> set[str]:
    """The phrases that begin with one of `openings`, unless the remark turns them down."""
    remark = _LATER.sub("", remark)
    words, phrases = list(re.finditer(r"[\w+]+", remark)), set()
    for index, first in enumerate(words):
        before = remark[max(0, first.start() - 60) : first.start()]
        if first[0].removesuffix("ing") in openings and not _DISMISSED_BEFORE.search(before):
            ends = [word.end() for word in words[index : index + LONGEST_MENTION]]
            if not any(_DISMISSED_AFTER.match(remark, end) for end in ends[:2]):
                phrases |= {remark[first.start() : end] for end in ends}
    return phrases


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
    """The sentences that could declare a move: those in the first person, and whole lines.

    Such a line may be the true answer, after reasoning whose tags we do not know.
    """
    sentences = (each.strip("*_ ") for each in re.split(r"[.!] |\n", text))
    openings = (
        re.fullmatch(r"(?:(?:so|but|however|no|ok),? )?(i\b.*)", each) for each in sentences
    )
    lines = (line.rpartition(">")[2] for line in text.split("\n"))
    alone = [line for line in lines if not re.match(r"\W*(?:then|next|after|$)|[-*\d]\W", line)]
    return [*(found[1] for found in openings if found), *alone]
