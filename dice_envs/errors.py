"""The errors that the environments raise."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

IN_A_COMMAND: ContextVar[bool] = ContextVar("in_a_command", default=False)


def advice(in_python: str, in_a_command: str) -> str:
    """For an error's message: what to do, by the keyword or by the flag that the user has."""
    return in_a_command if IN_A_COMMAND.get() else in_python


class IllegalActionError(ValueError):
    """The seat to move may not take this action. The game is as it was."""


class AgentError(ValueError):
    """An agent or a player raised, or answered with something other than legal moves.

    Attributes:
        replays: The games that were over by then, if a match was recording them.
    """

    replays: Sequence[Any] = ()


class ReplyError(ValueError):
    """A reply in words is unclear or illegal. The message is written for the player."""


class UnknownOptionError(ValueError, TypeError):
    """A game has no such option. It is a `TypeError` too, as any unknown keyword argument is."""

    option: str


class ContractError(ValueError):
    """A game does not keep the contract of `Game`. The message names the cause."""
