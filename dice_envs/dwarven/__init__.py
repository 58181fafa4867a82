"""Dwarven Dice. docs/dwarven.md has the rules and the options."""

from dice_envs.dwarven.game import DwarvenDice
from dice_envs.dwarven.options import Options
from dice_envs.dwarven.view import Challenge, View

env = DwarvenDice.env
parallel_env = DwarvenDice.parallel_env
batch = DwarvenDice.batch

__all__ = ["Challenge", "DwarvenDice", "Options", "View", "batch", "env", "parallel_env"]
