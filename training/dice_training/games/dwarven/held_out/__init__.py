"""The held-out opponents of Dwarven Dice, which nothing is trained or tuned on.

The suites pin their games, so a change to how one plays needs a new name and new suites. They
reckon in whole numbers, so that every processor makes the same moves.
"""

from dice_training.games.dwarven.held_out.habits import Hound, Miser, Rusher
from dice_training.games.dwarven.held_out.simulator import Simulator

HELD_OUT = {each.name: each for each in (Hound, Miser, Rusher, Simulator)}
