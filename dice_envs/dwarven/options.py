"""The options of Dwarven Dice."""

from dataclasses import dataclass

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

    Raises:
        ValueError: If a value is not one of those.
    """

    num_players: int = 3
    max_turns: int = 200
    finish_last_turn: bool = False
    reward: str = "win"

    def __post_init__(self) -> None:
        vars(self).update(
            num_players=check_integer("num_players", self.num_players, 2, MAX_PLAYERS),
            max_turns=check_integer("max_turns", self.max_turns, 1, 100_000),
            finish_last_turn=check_flag("finish_last_turn", self.finish_last_turn),
            reward=check_choice("reward", self.reward, REWARDS),
        )
