"""A weighted choice of opponents, and fitting any opponent to a game."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from dice_envs.agents import Agent, check_made_for, name_of
from dice_envs.drawn_players import MixedPlayer, as_player
from dice_envs.players import Player, as_entrant, fingerprint_of
from dice_envs.population import POPULATION, MemberAgent, Members, Population, pick_entries
from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.checks import is_list

Opponent = Agent | Population | Player


class Mixture:
    """Opponents with weights. One is drawn for each game, and plays all of that game.

    Given for all the other seats, it is drawn once and fills them all. In a list with an entry for
    each seat, each seat has its own draw.

    A `Player` in a mixture sees only the games for which it is drawn. Such a mixture moves one game
    at a time, so it is slower than a mixture of agents.

    Args:
        entries: Pairs of an opponent and its weight, or a mapping from opponents to weights. An
            opponent is a name, a path, an agent, a player, a population or another mixture. One
            that is listed without a weight has the weight 1.
        name: For results.

    Attributes:
        opponents: As they were given.
        shares: The probability of each.

    Raises:
        ValueError: If a weight is negative or not a finite number, or none is above 0.
    """

    is_drawn = True

    def __init__(self, entries: Sequence[Any] | Mapping[Any, float], name: str = "mixture") -> None:
        given = list(entries.items()) if isinstance(entries, Mapping) else entries
        if not is_list(given):
            raise ValueError(f"a Mixture takes a list of (opponent, weight), not {entries!r:.200}")
        pairs = [_checked_entry(entry) for entry in given]
        weights = np.array([weight for _, weight in pairs])
        if not weights.any():
            raise ValueError("a Mixture needs at least one opponent with a weight above 0")
        weights /= weights.max()  # so that the sum cannot overflow
        self.name, self.opponents = name, tuple(opponent for opponent, _ in pairs)
        self.shares: tuple[float, ...] = tuple((weights / weights.sum()).tolist())

    def __repr__(self) -> str:
        pairs = zip(self.opponents, self.shares, strict=True)
        return f"Mixture({[(_label(each), round(share, 4)) for each, share in pairs]})"


class MixedPopulation(Population):
    """A mixture of agents and populations that is fitted to a game."""

    _defined_by = ("_entries", "_shares")

    def __init__(
        self,
        name: str,
        entries: Sequence[Any],
        shares: Sequence[float],
        labels: Sequence[str],
        game: BaseGame,
    ) -> None:
        self.name, self.game = name, game
        self._entries, self._shares, self._labels = entries, shares, labels

    def probabilities_of(
        self, members: Members, observations: Floats, action_masks: Bools
    ) -> Floats:
        observations, masks = np.asarray(observations), np.asarray(action_masks)
        if np.shape(members) != (len(masks),):
            raise ValueError(f"expected a member for each of {len(masks)} rows")
        indices, inner = pick_entries(members, self._shares)
        probabilities = np.zeros(masks.shape, np.float32)
        for index in sorted(set(indices.tolist())):
            entry, rows = self._entries[index], (indices == index).nonzero()[0]
            agent = MemberAgent(entry, inner[rows]) if isinstance(entry, Population) else entry
            try:
                answer = np.asarray(agent.probabilities(observations[rows], masks[rows]))
                if answer.shape != (shape := (len(rows), masks.shape[1])):
                    raise ValueError(f"it returned the shape {answer.shape}, not {shape}")
                probabilities[rows] = answer
            except Exception as error:
                raise ValueError(
                    f"its entry {name_of(entry)!r} failed ({type(error).__name__}: {error})"
                ) from error
        return probabilities

    def fingerprint(self, game: BaseGame) -> Any:
        fingerprints = (fingerprint_of(entry, game) for entry in self._entries)
        return list(zip(self._labels, self._shares, fingerprints, strict=True))


def as_opponent(spec: Any, game: BaseGame, load: Callable[[Any, Any], Any] = as_entrant) -> Any:
    """The `Opponent` that `spec` stands for in this game.

    `load(spec, game)` finds whatever is neither a mixture nor a population. A mixture becomes a
    `Population`, or a `Player` if it holds one.
    """
    if names_population(spec, game):
        if game.population is None:
            raise ValueError(
                f"{game.title} has no population. Name a bot ({', '.join(game.bots)}), "
                "or give an agent"
            )
        spec = game.population(game)
    if isinstance(spec, Population):
        check_made_for(spec, game)
        return spec
    if not isinstance(spec, Mixture):
        return load(spec, game)
    entries = [as_opponent(each, game, load) for each in spec.opponents]
    # An entry of weight 0 is checked, but it must not slow a match down or unpair its deals.
    kept = [index for index, share in enumerate(spec.shares) if share > 0]
    entries, shares = [entries[at] for at in kept], [spec.shares[at] for at in kept]
    labels = [_label(spec.opponents[at]) for at in kept]
    if any(isinstance(entry, Player) for entry in entries):
        return MixedPlayer(spec.name, [as_player(entry) for entry in entries], shares, labels)
    return MixedPopulation(spec.name, entries, shares, labels, game)


def fixed_members(opponent: Any) -> list[tuple[Agent, float]] | None:
    """The agents that it may be, with their chances. None for a player or a population."""
    if not isinstance(opponent, MixedPopulation):
        return None if isinstance(opponent, Player | Population) else [(opponent, 1.0)]
    members = []
    for entry, share in zip(opponent._entries, opponent._shares, strict=True):
        if (inner := fixed_members(entry)) is None:
            return None
        members += [(agent, share * part) for agent, part in inner]
    return members


def names_population(spec: Any, game: BaseGame | None) -> bool:
    """A game's own bot of that name comes first."""
    return isinstance(spec, str) and spec == POPULATION and not (game and spec in game.bots)


def _checked_entry(entry: Any) -> tuple[Any, float]:
    pair = entry if is_list(entry) else (entry, 1)
    if len(pair) != 2 or isinstance(pair[0], Real) or is_list(pair[0]):
        raise ValueError(f"an entry of a Mixture is (one opponent, its weight), not {entry!r:.200}")
    opponent, weight = pair
    if (
        isinstance(weight, bool)
        or not isinstance(weight, Real)
        or not 0 <= float(weight) < math.inf
    ):
        raise ValueError(
            f"the weight of {_label(opponent)!r} must be a finite number of at least 0, "
            f"not {weight!r:.80}"
        )
    return opponent, float(weight)


def _label(spec: Any) -> str:
    return os.fspath(spec) if isinstance(spec, str | os.PathLike) else name_of(spec)
