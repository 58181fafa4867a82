"""The errors that the environments raise."""


class IllegalActionError(ValueError):
    """The seat to move may not take this action. The game is as it was."""


class AgentError(ValueError):
    """An agent raised, or answered with something other than probabilities of legal actions."""


class ReplyError(ValueError):
    """A reply in words is unclear or illegal. The message is written for the player."""


class ContractError(ValueError):
    """A game does not keep the contract of `Game`. The message names the cause."""
