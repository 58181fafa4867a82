"""A game in words, for language models and for people at a terminal."""

import re
from typing import Any

from dice_envs.adapters.wrapped import WrappedTable
from dice_envs.errors import ReplyError
from dice_envs.game import Game, game_of
from dice_envs.runtime.arrays import Bools
from dice_envs.text import remarks
from dice_envs.text.answers import ASK_FOR_ANSWER, Answer, find_answers, plain
from dice_envs.text.wording import listed

LONGEST_ANSWER = 200


class TextInterface:
    """A game in words, for the seat to move in an AEC environment or a Gymnasium one's learner.

    `parse` reads English. It drops reasoning, such as `<think>` blocks and the thought channels of
    Gemma and gpt-oss, even if it is unclosed. It then looks for an answer after "Move:", "Action:",
    "Answer:" or a like heading, in `<answer>` tags, in a JSON object, or in a box or brackets.
    Otherwise the answer is the whole reply, a move on its first line, or a declaration that opens
    or ends it. The answer must be one legal move, so "I could call" is refused.

    If a reply has several answers, they must agree. The exception is an answer that is followed by
    more reasoning and then by another answer of the same form, which replaces it.

    A remark may follow a marked answer, as in "Move: call (he has no fours)", and a JSON object
    that names its move may have other keys. The answer is refused if the remark or a key doubts it,
    withdraws it, sets a condition or makes another move, as in "Move: call, or perhaps not". The
    parser knows these cases by their usual wording, so it can miss an unusual one.

    The parser sees only the text. A text that was cut off counts as no move, unless all that is
    left of it is one move, as in "Three fours".

    It asks a wrapper for the legal moves, so a Gymnasium wrapper that overrides `step` or `reset`
    must define `action_masks()`.

    Args:
        env: The environment. Its wrappers decide which moves are legal.

    Raises:
        ValueError: If it is not one of ours, or has a wrapper that cannot be honoured.
    """

    def __init__(self, env: Any) -> None:
        self._game, self._env = game_of(env), env
        if not hasattr(env, "unwrapped"):
            raise ValueError(f"TextInterface takes an environment of one game, not {env!r}")
        WrappedTable(env)  # refuses now what it would refuse later

    def rules(self) -> str:
        """The rules under this environment's options, as a prompt."""
        return rules_prompt(self._game)

    def prompt(self) -> str:
        """What the seat may know, and its legal moves."""
        table = WrappedTable(self._env)
        return position_prompt(self._game, table.view(), table.mask())

    def parse(self, reply: str) -> int:
        """The action that a reply means. Raises `ReplyError`, with a message for the player."""
        table = WrappedTable(self._env)
        return parse_reply(self._game, reply, table.view(), table.mask())


def rules_prompt(game: Game) -> str:
    return (
        f"{game.rules_text()}\nWhen it is your turn, reply with one legal move. "
        'If you reason first, end with a line that starts with "Move:".'
    )


def position_prompt(game: Game, view: Any, mask: Bools) -> str:
    moves = f"\nLegal moves: {game.describe_moves(mask)}" if mask.any() else ""
    return game.describe(view) + moves


def parse_reply(game: Game, reply: str, view: Any, mask: Bools) -> int:
    if not mask.any():
        raise ReplyError("You have no move to make.")
    try:
        if not isinstance(reply, str):
            raise ReplyError(f"A reply must be text, not {type(reply).__name__}.")
        *others, last = find_answers(reply)
        moves, words, remark = _read_answer(game, last, view)
        for each in last.otherwise:
            if not moves:
                last, (moves, words, remark) = each, _read_answer(game, each, view)
        action = _legal_action(game, moves, mask)
        move, remark = game.action_names[action], remark + last.remark
        if remarks.takes_back(remark) or any(map(remarks.changes_its_mind, last.extras)):
            raise ReplyError(f"Your remark leaves that move in doubt. {ASK_FOR_ANSWER}")
        rivals = [_read_answer(game, other, view)[0] for other in others]
        rivals += _moves_mentioned(game, last._replace(remark=remark), words, view, mask)
        if any(moves and move not in moves for moves in rivals):
            raise ReplyError("That gives several answers. Give one.")
    except ReplyError as error:
        raise ReplyError(f"{error} Legal moves: {game.describe_moves(mask)}") from None
    return action


def _read_answer(game: Game, answer: Answer, view: Any) -> tuple[list[str], str, str]:
    """The moves that an answer can mean, the words that say so, and the remark after those."""
    readings = [(" ".join(reading.lower().split()), "") for reading in answer.readings]
    if answer.may_have_remark:
        readings += remarks.splits(readings[0][0], LONGEST_ANSWER)
    for words, remark in readings:
        if moves := _read(game, words, view):
            return moves, words, remark
    return [], "", ""


def _moves_mentioned(
    game: Game, answer: Answer, words: str, view: Any, mask: Bools
) -> list[list[str]]:
    """The other readings that the text around an answer gives. `words` are its move's own."""

    def read(text: str) -> list[str]:
        try:
            return _read(game, text, view)
        except ReplyError:
            return []

    legal = {name for name, is_legal in zip(game.action_names, mask, strict=True) if is_legal}
    statements = {*remarks.clauses(answer.remark), *remarks.declarations(answer.later)}
    # A move is mentioned by its verb, or by a word of its name that holds a digit, like "3x4".
    openings = {name.split()[0] for name in legal}
    openings |= {word for name in legal for word in name.split() if re.search(r"\d", word)}
    statements |= remarks.mentions(answer.remark, openings) | set(answer.extras)
    # A remark may add to the move, as "player_2" does to "challenge for green".
    additions = set(re.findall(r"\+?\w+(?: \d+)?", " ".join([answer.remark, *answer.extras])))
    return [
        *([move for move in read(each) if move in legal] for each in statements),
        *(read(f"{plain(words)} {addition}") for addition in additions),
    ]


def _read(game: Game, words: str, view: Any) -> list[str]:
    if len(words := " ".join(words.lower().split())) > LONGEST_ANSWER:
        return []
    is_a_name = words in map(str.lower, game.action_names)  # A name keeps its own punctuation.
    return game.read_moves(words if is_a_name else plain(words), view)


def _legal_action(game: Game, moves: list[str], mask: Bools) -> int:
    if not moves:
        raise ReplyError(f"That is not a move of this game. {ASK_FOR_ANSWER}")
    legal = [move for move in moves if move in game.action_names and mask[game.action_id(move)]]
    if not legal:
        raise ReplyError(f"{repr(moves[0]) if len(moves) == 1 else 'That'} is not legal now.")
    if len(legal) > 1:
        raise ReplyError(f"That could mean {listed(legal, 'or')}. Name one move.")
    return game.action_id(legal[0])
