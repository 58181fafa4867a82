"""A game in words, for language models and for people at a terminal."""

import re
import unicodedata
from typing import Any

from dice_envs.errors import ReplyError
from dice_envs.game import Game, game_of
from dice_envs.runtime.arrays import Bools
from dice_envs.text.wording import listed

LONGEST_REPLY = 20_000
_FINAL_ANSWER = re.compile(r"\b(?:move|action|answer)[*_ ]*:", re.IGNORECASE)
_PUNCTUATION = str.maketrans({"’": "'", "‘": "'", "×": "x", "−": "-", "–": "-", "`": None})


class TextInterface:
    """A game in words, for the seat to move in an AEC environment or a Gymnasium one's learner.

    Args:
        env: The environment.

    Raises:
        ValueError: If it is not one of ours.
    """

    def __init__(self, env: Any) -> None:
        self._game = game_of(env)
        self._env = env.unwrapped

    def rules(self) -> str:
        """The rules under this environment's options, as a prompt."""
        return (
            f"{self._game.rules_text()}\nWhen it is your turn, reply with one legal move. "
            'If you reason first, end with a line that starts with "Move:".'
        )

    def prompt(self) -> str:
        """What the seat may know, and its legal moves."""
        mask = self._env.action_masks()
        moves = f"\nLegal moves: {self._game.describe_moves(mask)}" if mask.any() else ""
        return self._game.describe(self._env.view()) + moves

    def parse(self, reply: str) -> int:
        """The action that a reply means. Raises `ReplyError`, with a message for the player."""
        return parse_reply(self._game, reply, self._env.view(), self._env.action_masks())


def parse_reply(game: Game, reply: str, view: Any, mask: Bools) -> int:
    if not mask.any():
        raise ReplyError("You have no move to make.")
    try:
        return _legal_action(game, game.read_moves(_plain(reply), view), mask)
    except ReplyError as error:
        raise ReplyError(f"{error} Legal moves: {game.describe_moves(mask)}") from None


def _plain(reply: str) -> str:
    if not isinstance(reply, str):
        raise ReplyError(f"A reply must be text, not {type(reply).__name__}.")
    answer = _FINAL_ANSWER.split(reply)[-1]
    if len(answer) > LONGEST_REPLY:
        raise ReplyError('That is too long. End with "Move:" and one move.')
    answer = unicodedata.normalize("NFKC", answer).translate(_PUNCTUATION).replace("**", "")
    return " ".join(answer.lower().split())


def _legal_action(game: Game, moves: list[str], mask: Bools) -> int:
    if not moves:
        raise ReplyError("That is not a move of this game.")
    legal = [move for move in moves if move in game.action_names and mask[game.action_id(move)]]
    if not legal:
        raise ReplyError(f"{repr(moves[0]) if len(moves) == 1 else 'That'} is not legal now.")
    if len(legal) > 1:
        raise ReplyError(f"That could mean {listed(legal, 'or')}. Name one move.")
    return game.action_id(legal[0])
