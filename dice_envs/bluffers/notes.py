"""What the house rules remember during a game.

Stored games hold the state as bytes, so its record cannot grow. These notes lie in the columns of
`shown_hands` that no face uses. All of them are 0 under the standard rules.
"""

from dice_envs.bluffers.options import MAX_SIDES

AHEAD = MAX_SIDES + 1  # by seat, once it has lost: how many finish ahead of it
HAD_PALIFICO = MAX_SIDES + 2  # by seat: whether it has been down to one die

IS_PALIFICO = (0, MAX_SIDES + 3)  # of this round
SHOWN_BY = (1, MAX_SIDES + 3)  # what ended the last round:
CALL, PALIFICO_CALL, CLAIM = range(3)
