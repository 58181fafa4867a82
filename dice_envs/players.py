"""What a player is: one seat, views and named moves, and a memory."""

import copy
import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from dice_envs.agents import Agent, Bot, as_agent, ask, ask_in, name_of
from dice_envs.errors import AgentError
from dice_envs.population import MemberAgent, Population, draw_members
from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_envs.runtime.view_sources import source_of

_ASKING_AN_AGENT = threading.RLock()  # tables share their agents, which need not be thread-safe
GAMES, MOVES, DRAWS = 12, 6, 32  # of the positions in which a policy is hashed


class Player(ABC):
    """A base for whatever sits in one seat, reads views and names its moves. It may remember.

    A subclass defines `act`. One instance plays all its games in turn, and never two seats of one.
    An optional attribute `name` labels its results.

    `observe` is called after every move by any seat, even once this player is out, and always gets
    this seat's own view. Its `action` is a move's name, or "forfeit".

    A saved match calls `fingerprint` before it starts. When the match is resumed, it counts only
    the saved games whose players had the same names and fingerprints.

    In a loop of your own, pass the object that `view` returned, and not a copy, since a player
    finds the seat's observation through it. If a wrapper changes the observation, set an
    `AgentPlayer`'s `observation` before each `act`. If `act` returns `FORFEIT`, your loop must end
    the game. In Gymnasium, a player sees a game only until the learner is out.

    Attributes:
        FORFEIT: What `act` returns to give the game up. The others share the win.
        remembers: Whether it may carry anything from one game into the next. Matches then never
            deal it the same rolls twice. By default, true if the class defines `__init__`, `reset`
            or `observe`.
        splittable: Whether a match with `concurrency` may share its games among copies of it,
            although it remembers. Each copy then learns only from its own games.
        invalid_replies: How many of a model's replies it has refused. Matches report the count.
        fallback_moves: How many moves it has made in place of a model that gave none. Matches
            report their share.
        transcript: Its record of the latest game, as dicts that JSON can hold. Replays keep it.
    """

    FORFEIT: ClassVar[str] = "forfeit"
    remembers = False
    splittable = False
    invalid_replies = 0
    fallback_moves = 0
    transcript: Sequence[dict[str, Any]] = ()
    _defined_by: tuple[str, ...] = ()  # what a saved match compares, to know it again

    def __init_subclass__(cls) -> None:
        own = {name for base in cls.__mro__[: _first_parent(cls)] for name in vars(base)}
        if "remembers" not in own and own & {"__init__", "reset", "observe"}:
            cls.remembers = True

    def reseed(self, seed: int) -> None:  # noqa: B027
        """Take a seed for its own random choices, so that a match repeats. Precedes `reset`."""

    def reset(self, game: Any, seat: int) -> None:  # noqa: B027
        """A game begins, with this player in `seat`."""

    def observe(self, mover: int, action: str, view: Any) -> None:  # noqa: B027
        """See who has just moved, the move's name, and the new view. Follows every move."""

    @abstractmethod
    def act(self, view: Any, legal: list[str]) -> str | int:
        """Choose one of the `legal` names. Its action id will do too."""

    def spawn(self) -> Self:
        """Another of this player, for another seat or table. By default, a deep copy."""
        return copy.deepcopy(self)

    def fingerprint(self, game: Any) -> Any:
        """Its settings, as values that JSON can hold. By default, None."""
        return None


def _first_parent(player_type: type) -> int:
    """The index in the class's MRO of the first `Player` that it inherits from."""
    bases = enumerate(player_type.__mro__[1:], 1)
    return next(index for index, base in bases if issubclass(base, Player))


class SetByReset:
    """Stands in for an attribute that a player has only once a game has begun."""

    def __get__(self, player: Any, owner: type) -> Any:
        if player is None:
            return self
        raise NoGameError(f"call {owner.__name__}.reset(game, seat) before act() or observe()")


class NoGameError(RuntimeError, AttributeError):
    """It is an `AttributeError` too, so that `hasattr` and `inspect` work on a new player."""


class AgentPlayer(Player):
    """An agent as a player. A subclass can add a memory, and consult `policy` or `super().act`.

    Args:
        agent: An agent, or a bot's name.

    Attributes:
        observation: The seat's vector, which our tables set before each `act`. In a loop of your
            own it is not set, and `observation_for` finds it.

    Raises:
        ValueError: From `reset`, if the agent does not fit the game.
        RuntimeError: From `act`, before `reset`.
    """

    remembers = False
    observation: Floats
    _fitted: Any = SetByReset()
    _defined_by: tuple[str, ...] = ("_agent",)

    def __init__(self, agent: Agent | str) -> None:
        self._agent: Any = agent
        self.name = agent if isinstance(agent, str) else name_of(agent)
        self._game: Any = None
        self._random = np.random.default_rng()

    def reseed(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def reset(self, game: Any, seat: int) -> None:
        if not isinstance(game, BaseGame):
            raise ValueError(f"reset takes a game, such as env.unwrapped.game, not {game!r:.80}")
        vars(self).pop("observation", None)
        if game is not self._game:
            self._fitted, self._game = as_agent(self._agent, game), game

    def observation_for(self, view: Any) -> Floats:
        """The seat's vector: `observation` if it has been set in this game, or else the view's."""
        if hasattr(self, "observation"):
            return self.observation
        engine = Engine.of(*source_of(view))
        return engine.observe_seats(engine.all_rows, np.array([view.seat]))[0][0]

    def policy(self, view: Any, legal: list[str]) -> Floats:
        """The agent's probabilities by action id, for the arguments of `act`."""
        agent, game, allowed = self._fitted, self._game, set(legal)
        mask = np.array([[name in allowed for name in game.action_names]])
        if not 0 < mask.sum() == len(allowed):
            raise ValueError(f"legal must list the names of the legal moves, not {legal!r:.80}")
        observations = self.observation_for(view)[None]
        with _ASKING_AN_AGENT:
            return ask(agent, observations, mask, lambda _: game.describe(view))[0]

    def act(self, view: Any, legal: list[str]) -> str | int:
        action = sample(self.policy(view, legal)[None], self._random.random(1))[0]
        return str(self._game.action_names[action])

    def spawn(self) -> Self:
        """The copies share the agent, which has no memory and may be large."""
        agents = (self._agent, getattr(self, "_fitted", None))
        return copy.deepcopy(self, {id(agent): agent for agent in agents})

    def fingerprint(self, game: Any) -> Any:
        """The fingerprint of its agent."""
        return fingerprint_of(as_agent(self._agent, game), game)


def as_entrant(spec: Any, game: BaseGame) -> Agent | Player:
    """A player as it is, or else an agent that fits the game."""
    if isinstance(spec, type) and issubclass(spec, Player):
        raise ValueError(f"give an instance, {spec.__name__}(), and not the class")
    return spec if isinstance(spec, Player) else as_agent(spec, game)


def spawned(player: Player) -> Player:
    advice = "define spawn() to return a new player"
    try:
        other = player.spawn()
    except Exception as error:
        raise AgentError(
            f"player {name_of(player)!r} is needed in another seat, and cannot be copied "
            f"({type(error).__name__}: {error}); {advice}"
        ) from error
    if other is player or not isinstance(other, Player):
        what = "itself" if other is player else f"{other!r:.80}"
        raise AgentError(f"player {name_of(player)!r} spawned {what}; {advice}")
    return other


def fingerprint_of(entrant: Any, game: BaseGame) -> Any:
    """What an agent or a player gives as its `fingerprint`, or else a hash of its policy.

    An agent that is no `Bot` has None. It is not questioned, because each call may be paid for.
    """
    if callable(fingerprint := getattr(entrant, "fingerprint", None)):
        return fingerprint(game)
    if isinstance(entrant, Population):
        return _policy_hash(
            MemberAgent(entrant, draw_members(np.random.default_rng(0), GAMES)), game
        )
    return _policy_hash(entrant, game) if isinstance(entrant, Bot) else None


def _policy_hash(agent: Agent, game: BaseGame) -> str:
    """Hashes moves that are drawn in fixed positions. Probabilities vary with the processor."""
    engine, random, moves = Engine(game, GAMES, seed=0), np.random.default_rng(0), hashlib.sha256()
    rows = engine.all_rows
    engine.start(rows)
    for _ in range(MOVES):
        probabilities = np.repeat(ask_in(agent, engine, rows), DRAWS, axis=0)
        moves.update(sample(probabilities, random.random(len(probabilities))).tobytes())
        engine.step(rows, sample(engine.observe(rows)[1], random.random(GAMES)))
        engine.start(rows[engine.states["status"] != PLAYING])
    return moves.hexdigest()
