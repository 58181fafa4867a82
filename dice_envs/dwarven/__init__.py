"""Dwarven Dice. docs/dwarven.md has the rules and the options."""

from dice_envs.dwarven.game import DwarvenDice

env = DwarvenDice.env
batch = DwarvenDice.batch

__all__ = ["DwarvenDice", "batch", "env"]
