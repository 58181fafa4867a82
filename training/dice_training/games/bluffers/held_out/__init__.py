"""The held-out opponents of Bluffer's Dice, which nothing is trained or tuned on.

The suites pin their games, so a change to how one plays needs a new name and new suites. They
reckon in whole numbers, or in a fixed order, so that every processor makes the same moves.
"""

from dice_training.games.bluffers.held_out.counting import Counter, Daredevil, Trapper
from dice_training.games.bluffers.held_out.profiler import Profiler
from dice_training.games.bluffers.held_out.sampler import Sampler

HELD_OUT = {each.name: each for each in (Counter, Daredevil, Trapper, Sampler, Profiler)}
