"""A language model as a player."""

import copy
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from dice_envs.errors import ReplyError
from dice_envs.players import Player, SetByReset
from dice_envs.runtime.checks import check_choice, check_integer
from dice_envs.text.answers import ASK_FOR_ANSWER
from dice_envs.text.chat import ChatClient, Messages, Reply, alternating
from dice_envs.text.interface import parse_reply, rules_prompt
from dice_envs.text.wording import seat_name

LONGEST_LIST = 64
# The question has no sample move and no placeholder, because small models copy those.
QUESTION = "Which one of these moves do you make?"


class LanguagePlayer(Player):
    """A language model as a player. Each move is a new conversation.

    Override `prompt` to change the wording. If over half of its moves were fallback moves, its name
    in a result ends in "(mostly fallback moves)". With `concurrency`, several threads call
    `complete`.

    Args:
        complete: A `ChatClient`, or any function that takes chat messages, each a dict of `role`
            and `content`, and returns the reply's text or a `Reply`. With several games in flight,
            several threads call it at once.
        retries: How often a refused reply is answered with the reason, and asked for again.
        on_invalid: What follows the last refusal: "random" for a random legal move, or "forfeit".
        history: How many of this game's latest events the prompt recounts.
        name: Its name in results. By default, a `ChatClient`'s model.

    Attributes:
        transcript: A dict for each of its moves in the latest game. That has the `messages`, with
            the replies; the number of `invalid_replies`; the `move`; and whether it was the
            `fallback`.

    Raises:
        ValueError: If an argument has a bad value.
    """

    remembers = False
    _game: Any = SetByReset()
    _defined_by = ("complete", "retries", "on_invalid", "history")

    def __init__(
        self,
        complete: Callable[[Messages], str | Reply],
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
        elif isinstance(complete, ChatClient):
            self.name = complete.model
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
        game = self._game
        events = self._events[-self.history :] if self.history else []
        story = ["Latest events:", *events, ""] if events else []
        # Small models copy a range of moves whole, so a list is spelt out unless it is long.
        is_long = len(legal) > LONGEST_LIST
        moves = game.describe_moves(self._mask(legal)) if is_long else ", ".join(legal)
        request = [game.describe(view), f"Legal moves: {moves}", "", QUESTION]
        return [
            _message("system", f"You are {seat_name(self._seat)}. {rules_prompt(game)}"),
            _message("user", "\n".join([*story, *request])),
        ]

    def act(self, view: Any, legal: list[str]) -> str | int:
        self._last_view = view
        # `sent` is the conversation for the model, and `messages` the fuller one for the record.
        sent, mask = list(self.prompt(view, legal)), self._mask(legal)
        messages, move, refused = list(sent), None, 0
        while move is None and refused <= self.retries:
            reply = self._reply(sent)
            said = _message("assistant", reply.content or "")
            messages.append(said | {key: part for key, part in asdict(reply).items() if part})
            try:
                move = self._move_in(reply, view, mask)
            except ReplyError as error:
                refused += 1
                messages.append(_message("user", str(error)))
                sent = alternating([*sent, said, messages[-1]])
        self.invalid_replies += refused
        record = {"messages": messages, "invalid_replies": refused, "fallback": move is None}
        if move is None:
            self.fallback_moves += 1
            forfeits = self.on_invalid == "forfeit"
            move = self.FORFEIT if forfeits else legal[self._random.integers(len(legal))]
        self.transcript.append(record | {"move": move})
        return str(move)

    def spawn(self) -> Self:
        """The copies share `complete`, and so the model or the client behind it."""
        other = copy.deepcopy(self, {id(self.complete): self.complete})
        other.invalid_replies = other.fallback_moves = 0
        return other

    def fingerprint(self, game: Any) -> Any:
        """The settings that change its play, with those of a `ChatClient`."""
        settings = [self.retries, self.on_invalid, self.history]
        if isinstance(client := self.complete, ChatClient):
            settings += [client.model, client.system_role, client.parameters]
        return settings

    def _reply(self, messages: Messages) -> Reply:
        reply = self.complete(copy.deepcopy(messages))
        # Servers give None for the text when the reasoning has used up all the tokens.
        if reply is None or isinstance(reply, str):
            return Reply(reply or "")
        if not isinstance(reply, Reply):
            raise TypeError(f"complete must return the reply's text, not {type(reply).__name__}")
        return reply

    def _move_in(self, reply: Reply, view: Any, mask: Any) -> str:
        if reply.is_cut_off:
            problem = "Your reply was cut off, so keep the next one short."
        elif reply.refusal or not (reply.content or "").strip():
            problem = "You gave no answer."
        else:
            return str(self._game.action_names[parse_reply(self._game, reply.content, view, mask)])
        moves = self._game.describe_moves(mask)
        raise ReplyError(f"{problem} {ASK_FOR_ANSWER} Legal moves: {moves}")

    def _mask(self, legal: list[str]) -> Any:
        return np.isin(self._game.action_names, legal)


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}
