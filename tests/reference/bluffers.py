from reference import win_rewards


class Bluffers:
    """It is told each round's dice and the first player, and works out all the rest."""

    def __init__(
        self,
        first_player,
        num_players=2,
        num_dice=5,
        num_sides=6,
        raise_rule="quantity_first",
        aces="wild",
        single_round=False,
        eliminated="wait",
        reward="win",
    ):
        self.players, self.sides, self.raise_rule, self.aces = (
            num_players,
            num_sides,
            raise_rule,
            aces,
        )
        self.single_round, self.eliminated, self.reward = single_round, eliminated, reward
        self.counts = [num_dice] * num_players if isinstance(num_dice, int) else list(num_dice)
        self.mover, self.bids, self.winners, self.done = first_player, [], None, set()

    def deal(self, hands):
        assert [len(hand) for hand in hands] == self.counts
        assert all(1 <= die <= self.sides for hand in hands for die in hand)
        self.hands = hands

    def height(self, face):
        return self.sides + 1 if face == 1 and self.aces == "wild_high" else face

    def may_bid(self, quantity, face):
        if face == 1 and self.aces == "wild_no_bid":
            return False
        if not self.bids:
            return True
        _, old_quantity, old_face = self.bids[-1]
        new, old = (quantity, self.height(face)), (old_quantity, self.height(old_face))
        if self.raise_rule == "quantity_first":
            return new > old
        if self.raise_rule == "face_first":
            return new[::-1] > old[::-1]
        return new != old and new[0] >= old[0] and new[1] >= old[1]

    def legal(self):
        bids = {
            f"bid {quantity}x{face}"
            for quantity in range(1, sum(self.counts) + 1)
            for face in range(1, self.sides + 1)
            if self.may_bid(quantity, face)
        }
        return bids | {"call"} if self.bids else bids

    def next_with_dice(self, seat):
        later = [(seat + step) % self.players for step in range(1, self.players + 1)]
        return next(other for other in later if self.counts[other])

    def play(self, move):
        rewards = [0.0] * self.players
        if move != "call":
            quantity, face = move.removeprefix("bid ").split("x")
            self.bids.append((self.mover, int(quantity), int(face)))
            self.mover = self.next_with_dice(self.mover)
            return rewards

        bidder, quantity, face = self.bids[-1]
        dice = [die for hand in self.hands for die in hand]
        shown = sum(die == face or (die == 1 and self.aces != "plain") for die in dice)
        loser = self.mover if shown >= quantity else bidder
        self.counts[loser] -= 1
        self.bids = []
        rivals = [seat for seat in range(self.players) if seat != loser and self.counts[seat]]
        self.mover = loser if self.counts[loser] else self.next_with_dice(loser)

        leaving = set()
        if self.single_round or sum(count > 0 for count in self.counts) == 1:
            self.winners, leaving = rivals, set(range(self.players)) - self.done
        elif self.counts[loser] == 0 and self.eliminated == "terminate":
            leaving = {loser}
        self.done |= leaving
        if self.reward == "dense":
            return [-1 if s == loser else (s in rivals) / len(rivals) for s in range(self.players)]
        for seat in leaving:
            rewards[seat] = win_rewards(self.players, self.winners or [])[seat]
        return rewards
