"""The options of Dwarven Dice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dice_envs.dwarven.pieces import COLOURS, MAX_GEMS, STANDARD_BAG
from dice_envs.runtime.checks import check_choice, check_flag, check_integer
from dice_envs.runtime.core import REWARDS

MAX_PLAYERS = 8


@dataclass(frozen=True)
class Options:
    """The options of Dwarven Dice. docs/dwarven.md explains their values.

    Attributes:
        num_players: From 2 to 8.
        max_turns: After which the game is truncated, from 1 to 100,000.
        finish_last_turn: Whether whoever empties the bag plays out that turn.
        reward: "win", "dense" or "rank".
        bag: From 0 to 100 gems of each colour, as in `{"black": 20, "blue": 4}`. A colour that
            is left out has none. None stands for the standard bag of 85.

    Raises:
        ValueError: If a value is not one of those.
    """

    num_players: int = 3
    max_turns: int = 200
    finish_last_turn: bool = False
    reward: str = "win"
    bag: Mapping[str, int] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        vars(self).update(
            num_players=check_integer("num_players", self.num_players, 2, MAX_PLAYERS),
            max_turns=check_integer("max_turns", self.max_turns, 1, 100_000),
            finish_last_turn=check_flag("finish_last_turn", self.finish_last_turn),
            reward=check_choice("reward", self.reward, REWARDS),
            bag=None if self.bag is None else _checked_bag(self.bag),
        )

    @property
    def full_bag(self) -> tuple[int, ...]:
        """The gems that a game starts with, by colour."""
        return STANDARD_BAG if self.bag is None else tuple(self.bag.values())


def colour_counts(name: str, gems: Any, limits: Sequence[int]) -> tuple[int, ...]:
    """A user's dict from colour to count, as checked counts in the order of `COLOURS`."""
    if not isinstance(gems, Mapping):
        raise ValueError(
            f"{name} takes a dict from colour to count, like {{'red': 2}}, not {gems!r}"
        )
    for colour in gems:
        check_choice(f"a colour in {name}", colour, COLOURS)
    return tuple(
        check_integer(f"{name}[{colour!r}]", gems.get(colour, 0), 0, limit)
        for colour, limit in zip(COLOURS, limits, strict=True)
    )


def _checked_bag(bag: Any) -> dict[str, int] | None:
    """Each bag has one form, so that equal bags make equal options."""
    counts = colour_counts("bag", bag, [MAX_GEMS] * len(COLOURS))
    if not any(counts):
        raise ValueError(f"bag must hold at least one gem, like {{'black': 20}}, not {bag!r}")
    return None if counts == STANDARD_BAG else dict(zip(COLOURS, counts, strict=True))
