"""Bluffer's Dice. docs/bluffers.md has the rules and the options."""

from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.inference import Beliefs, beliefs
from dice_envs.bluffers.options import Options
from dice_envs.bluffers.view import Bid, Move, SeatMemory, Showdown, View

env = BluffersDice.env
parallel_env = BluffersDice.parallel_env
batch = BluffersDice.batch

__all__ = [
    "Beliefs",
    "Bid",
    "BluffersDice",
    "Move",
    "Options",
    "SeatMemory",
    "Showdown",
    "View",
    "batch",
    "beliefs",
    "env",
    "parallel_env",
]
