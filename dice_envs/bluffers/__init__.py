"""Bluffer's Dice. docs/bluffers.md has the rules and the options."""

from dice_envs.bluffers.game import BluffersDice

env = BluffersDice.env
batch = BluffersDice.batch

__all__ = ["BluffersDice", "batch", "env"]
