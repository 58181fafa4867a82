"""A language model as a player."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from dice_envs.errors import ReplyError
from dice_envs.players import Player
from dice_envs.runtime.checks import check_choice, check_integer
from dice_envs.text.interface import parse_reply, rules_prompt
from dice_envs.text.wording import seat_name

Messages = list[dict[str, str]]
LONGEST_LIST = 64
# It has no sample move and no placeholder, because models copy those too.
QUESTION = "Which one of these moves do you make?"


class LanguagePlayer(Player):
    """A language model as a player. Each move is a new conversation.

    Args:
        complete: Takes chat messages, each a dict of `role` and `content`, and returns the reply's
            text. With several games in flight, several threads call it at once.
        retries: How often a refused reply is answered with the reason, and asked for again.
        on_invalid: What follows the last refusal: "random" for a random legal move, or "forfeit".
        history: How many of this game's latest events the prompt recounts.
        name: For results.

    Attributes:
        transcript: A dict for each of its moves in the latest game. That has the `messages`, with
            the replies; the number of `invalid_replies`; the `move`; and whether it was the
            `fallback`.

    Raises:
        ValueError: If an argument has a bad value.
    """

    remembers = False

    def __init__(
        self,
        complete: Callable[[Messages], str],
        retries: int = 1,
        on_invalid: str = "random",
        *,
        history: int = 40,
        name: str | None = None,
    ) -> None:
        if not callable(complete):
            raise ValueError(f"complete must be a function from messages to text, not {complete!r}")
        self.complete = complete
        self.retries = check_integer("retries", retries, 0)
        self.on_invalid = check_choice("on_invalid", on_invalid, ("random", "forfeit"))
        self.history = check_integer("history", history, 0)
        if name is not None:
            self.name = name
        self.transcript: list[dict[str, Any]] = []
        self._random = np.random.default_rng()

    def reseed(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def reset(self, game: Any, seat: int) -> None:
        self._game, self._seat, self.transcript = game, seat, []
        self._events: list[str] = []
        self._last_view: Any = None

    def observe(self, mover: int, action: str, view: Any) -> None:
        game, before, self._last_view = self._game, self._last_view, view
        if before is None or action not in game.action_names:
            self._events.append(f"{seat_name(mover)} plays {action}.")
        else:
            self._events += game.narrate(before, game.action_id(action), view)

    def prompt(self, view: Any, legal: list[str]) -> Messages:
        """The messages that ask for a move. A subclass may word them otherwise."""
        events = self._events[-self.history :] if self.history else []
        story = ["Latest events:", *events, ""] if events else []
        # Small models copy a range of moves whole, so a list is spelt out unless it is long.
        is_long = len(legal) > LONGEST_LIST
        moves = self._game.describe_moves(self._mask(legal)) if is_long else ", ".join(legal)
        request = [self._game.describe(view), f"Legal moves: {moves}", "", QUESTION]
        return [
            _message("system", f"You are {seat_name(self._seat)}. {rules_prompt(self._game)}"),
            _message("user", "\n".join([*story, *request])),
        ]

    def act(self, view: Any, legal: list[str]) -> str | int:
        self._last_view = view
        messages, mask = self.prompt(view, legal), self._mask(legal)
        move, refused = None, 0
        while move is None and refused <= self.retries:
            reply = self._reply(messages)
            messages.append(_message("assistant", reply))
            try:
                move = self._game.action_names[parse_reply(self._game, reply, view, mask)]
            except ReplyError as error:
                refused += 1
                messages.append(_message("user", str(error)))
        self.invalid_replies += refused
        record = {"messages": messages, "invalid_replies": refused, "fallback": move is None}
        if move is None:
            forfeits = self.on_invalid == "forfeit"
            move = self.FORFEIT if forfeits else legal[self._random.integers(len(legal))]
        self.transcript.append(record | {"move": move})
        return str(move)

    def spawn(self) -> Self:
        """The copies share `complete`, and so the model or the client behind it."""
        other = copy.deepcopy(self, {id(self.complete): self.complete})
        other.invalid_replies = 0
        return other

    def _reply(self, messages: Messages) -> str:
        reply = self.complete(copy.deepcopy(messages))
        if reply is None:  # what servers give when the reasoning used up all the tokens
            return ""
        if not isinstance(reply, str):
            raise TypeError(f"complete must return the reply's text, not {type(reply).__name__}")
        return reply

    def _mask(self, legal: list[str]) -> Any:
        return np.isin(self._game.action_names, legal)


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}
