"""An opponent that learns from the showdowns of a game how honest each rival's bids are."""

from typing import Any

from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.view import View
from dice_envs.players import Player

PRIOR_LEAN, PRIOR_DICE = 0.15, 8  # what it assumes of a stranger, and how many dice that is worth
CAUTION = 0.7  # it bids this many dice below what it expects


class Profiler(Player):
    """Notes what each rival held of the faces that it bid, and expects as much of its next bids.

    It starts each game knowing nothing, so its games can be played in any order.
    """

    name = "profiler"
    remembers = False

    def __init__(self, game: BluffersDice) -> None:
        self.game, sides = game, game.options.num_sides
        bids = game.action_names[: game.options.num_bids]
        self._bids = {name: (at // sides + 1, at % sides + 1) for at, name in enumerate(bids)}

    def reset(self, game: Any, seat: int) -> None:
        if differences := self.game.differences(game):
            raise ValueError(f"this profiler was made for {'; '.join(differences)}; load another")
        # By seat, over all its bids: the matching dice beyond the usual share, and the dice held.
        self._surplus = [PRIOR_LEAN * PRIOR_DICE] * game.num_players
        self._dice = [PRIOR_DICE] * game.num_players
        self._before: View | None = None  # the view at its previous turn

    def act(self, view: View, legal: list[str]) -> str:
        self._study_showdown(view)
        self._before = view
        # The names of the bids come in order of quantity, so each face keeps its cheapest.
        raises = (self._bids[name] for name in reversed(legal) if name in self._bids)
        lowest = {face: quantity for quantity, face in raises}
        expected = {face: self._expected(view, face) for face in lowest}
        face = max(lowest, key=lambda face: expected[face] - lowest[face], default=None)
        if face is None:
            return "call"
        if view.bids:
            excess = view.bids[-1].quantity - self._expected(view, view.bids[-1].face)
            if excess - 1 > expected[face] - lowest[face]:
                return "call"
        return f"bid {max(lowest[face], int(expected[face] - CAUTION))}x{face}"

    def _study_showdown(self, view: View) -> None:
        """Learn from the bid that was called, and from those that it saw earlier in that round."""
        showdown, before = view.last_showdown, self._before
        if showdown is None or (before and before.last_showdown == showdown):
            return
        counts = tuple(map(len, showdown.dice))
        earlier = before.bids if before and before.dice_counts == counts else ()
        for seat, face in dict.fromkeys((bid.seat, bid.face) for bid in (*earlier, showdown.bid)):
            held = self._matching(showdown.dice[seat], face, showdown.palifico)
            self._surplus[seat] += held - counts[seat] * self._usual_share(face, showdown.palifico)
            self._dice[seat] += counts[seat]

    def _expected(self, view: View, face: int) -> float:
        bidders = {bid.seat for bid in view.bids if bid.face == face}
        total, usual = 0.0, self._usual_share(face, view.palifico)
        for seat, dice in enumerate(view.dice_counts):
            if seat != view.seat:
                total += dice * (usual + (seat in bidders) * self._surplus[seat] / self._dice[seat])
        return total + self._matching(view.dice, face, view.palifico)

    def _usual_share(self, face: int, palifico: bool) -> float:
        return self._matching({1, face}, face, palifico) / self.game.options.num_sides

    def _matching(self, dice: Any, face: int, palifico: bool) -> int:
        are_wild = self.game.options.aces != "plain" and not palifico
        return sum(die == face or (die == 1 and are_wild) for die in dice)
