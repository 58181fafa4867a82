"""A whole two-player game as a chain of rounds, each of which starts afresh from its dice."""

import functools
from collections.abc import Mapping
from itertools import product

from dice_envs.bluffers.game import BluffersDice

Start = tuple[int, int, bool]  # the responder's dice, the agent's, and whether the responder opens


class Chain:
    def __init__(self, game: BluffersDice) -> None:
        self._options, self._openings = game.options, _openings(game)
        self.rounds = list(self._openings)
        for own, other, _ in [] if game.options.single_round else self.rounds:
            later = self._next_rounds(own, other)[::-1]
            self.rounds += [at for at in later if min(at[:2]) > 0 and at not in self.rounds]

    def win_chance(self, chances: Mapping[Start, float]) -> float:
        """The responder's, from its chance in each round."""

        @functools.cache
        def from_here(own: int, other: int, opens: bool) -> float:
            if own == 0 or other == 0:
                return float(other == 0)
            chance = chances[own, other, opens]
            if self._options.single_round:
                return chance
            won, lost = (from_here(*start) for start in self._next_rounds(own, other))
            return chance * won + (1 - chance) * lost

        return sum(chance * from_here(*start) for start, chance in self._openings.items())

    def influence(self, chances: dict[Start, float]) -> dict[Start, float]:
        """How much the chance of winning the game rises with that of each round."""
        base = self.win_chance(chances)
        return {
            start: abs(self.win_chance(chances | {start: chance + 1}) - base)
            for start, chance in chances.items()
        }

    def _next_rounds(self, own: int, other: int) -> tuple[Start, Start]:
        """After the responder wins a round, and after it loses one."""
        winner_opens = self._options.opener == "winner"
        return (own, other - 1, winner_opens), (own - 1, other, not winner_opens)


def _openings(game: BluffersDice) -> dict[Start, float]:
    """How a game starts, and with what chance: either seat responds, and either seat opens."""
    (first, second), uneven = game.options.starting_dice, game.options.uneven_starts
    chances: dict[Start, float] = {}
    for dice in product(range(1, first + 1), range(1, second + 1)):
        chance = uneven / (first * second) + (1 - uneven) * (dice == (first, second))
        for (own, other), opens in product((dice, dice[::-1]), (True, False)):
            chances[own, other, opens] = chances.get((own, other, opens), 0) + chance / 4
    return {start: chance for start, chance in chances.items() if chance}
