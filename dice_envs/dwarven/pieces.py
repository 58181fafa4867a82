"""The dice, the gems and the moves of Dwarven Dice."""

import numpy as np

NUM_DICE = 8
SET_SIZE = 3

SYMBOLS = ("beer", "horns", "axe", "lantern", "bomb", "head")
BEER, HORNS, AXE, LANTERN, BOMB, HEAD = range(6)
NUM_SYMBOLS = len(SYMBOLS)

COLOURS = ("black", "blue", "red", "purple", "green")
BLACK, BLUE, RED, PURPLE, GREEN = range(5)
NUM_COLOURS = len(COLOURS)

STANDARD_BAG = (60, 12, 6, 4, 3)
MAX_GEMS = 100  # of one colour, in a bag that the user chooses
POINTS = np.array([1, 5, 10, 15, 20])
CAPTURES = np.array([BLACK, BLACK, BLUE, PURPLE, RED, GREEN])  # by symbol
BOMB_GEMS = 3

PHASES = ("inherit", "spend", "challenge")
INHERITING, SPENDING, CHALLENGING = range(3)

# Action ids. Add a colour to SPEND_LANTERN, and a symbol to COMMIT or KEEP.
SPEND_BEER, SPEND_HORNS, SPEND_AXE, SPEND_BOMB, SPEND_LANTERN = range(5)
COMMIT = SPEND_LANTERN + NUM_COLOURS
KEEP = COMMIT + NUM_SYMBOLS
ROLL = KEEP + NUM_SYMBOLS
PASS = ROLL + 1
CHALLENGE = PASS + 1  # one action for each other seat and colour


def action_names(num_players: int) -> tuple[str, ...]:
    return (
        *(f"spend {symbol}" for symbol in ("beer", "horns", "axe", "bomb")),
        *(f"spend lantern {colour}" for colour in COLOURS),
        *(f"commit {symbol}" for symbol in SYMBOLS),
        *(f"keep {symbol}" for symbol in SYMBOLS),
        "roll",
        "pass",
        *(f"challenge +{place} {colour}" for place in range(1, num_players) for colour in COLOURS),
    )
