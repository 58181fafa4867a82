import math

from reference import rank_rewards, win_rewards

PERUDO = {"aces": "perudo", "palifico": True, "spot_on": "regain"}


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
        palifico=False,
        spot_on="off",
        opener="loser",
        counts=None,
    ):
        self.players, self.sides, self.raise_rule, self.aces = (
            num_players,
            num_sides,
            raise_rule,
            aces,
        )
        self.single_round, self.eliminated, self.reward = single_round, eliminated, reward
        self.palifico, self.spot_on, self.opener = palifico, spot_on, opener
        self.full = [num_dice] * num_players if isinstance(num_dice, int) else list(num_dice)
        self.counts = list(counts or self.full)
        self.palifico_left = {seat for seat, count in enumerate(self.counts) if count > 1}
        self.in_palifico, self.rounds = False, 0
        self.lasted = [math.inf if count else 0 for count in self.counts]  # in rounds
        self.mover, self.bids, self.winners, self.done = first_player, [], None, set()

    def deal(self, hands):
        assert [len(hand) for hand in hands] == self.counts
        assert all(1 <= die <= self.sides for hand in hands for die in hand)
        self.hands = hands

    def aces_now(self):
        return "plain" if self.in_palifico else self.aces

    def height(self, face):
        return self.sides + 1 if face == 1 and self.aces_now() == "wild_high" else face

    def may_bid(self, quantity, face):
        aces = self.aces_now()
        if face == 1 and aces == "wild_no_bid":
            return False
        if not self.bids:
            return not (face == 1 and aces == "perudo")
        _, old_quantity, old_face = self.bids[-1]
        if self.in_palifico and face != old_face and self.counts[self.mover] > 1:
            return False
        if aces == "perudo" and face == 1 and old_face != 1:
            return quantity >= old_quantity / 2
        if aces == "perudo" and face != 1 and old_face == 1:
            return quantity > 2 * old_quantity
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
        if not self.bids:
            return bids
        too_late = self.spot_on == "regain" and self.rounds >= 1000
        if self.spot_on == "off" or self.in_palifico or too_late:
            return bids | {"call"}
        return bids | {"call", "spot on"}

    def next_with_dice(self, seat):
        later = [(seat + step) % self.players for step in range(1, self.players + 1)]
        return next(other for other in later if self.counts[other])

    def play(self, move):
        if move.startswith("bid "):
            quantity, face = move.removeprefix("bid ").split("x")
            self.bids.append((self.mover, int(quantity), int(face)))
            self.mover = self.next_with_dice(self.mover)
            return [0.0] * self.players

        (bidder, quantity, face), mover, before = self.bids[-1], self.mover, list(self.counts)
        others = [seat for seat in range(self.players) if seat != mover and before[seat]]
        dice = [die for hand in self.hands for die in hand]
        self.shown = sum(die == face or (die == 1 and self.aces_now() != "plain") for die in dice)
        if move == "call":
            winner, loser = (bidder, mover) if self.shown >= quantity else (mover, bidder)
            beaten, opener = [loser], winner if self.opener == "winner" else loser
        else:
            beaten, opener = others if self.shown == quantity else [mover], mover
        if move == "spot on" and self.shown == quantity and self.spot_on == "regain":
            self.counts[mover] = min(self.full[mover], self.counts[mover] + 1)
        else:
            for seat in beaten:
                self.counts[seat] -= 1

        self.bids, self.rounds = [], self.rounds + 1
        self.mover = opener if self.counts[opener] else self.next_with_dice(opener)
        if self.palifico and not self.single_round:
            self.look_for_palifico(mover)
        leaving = self.see_who_leaves(before, beaten)
        if self.reward == "dense":
            return self.dense_rewards(before)
        pays = win_rewards(self.players, self.winners or [])
        pays = rank_rewards(self.lasted) if self.reward == "rank" else pays
        return [pay if seat in leaving else 0.0 for seat, pay in enumerate(pays)]

    def look_for_palifico(self, mover):
        fallen = [seat for seat in self.palifico_left if self.counts[seat] == 1]
        self.palifico_left -= set(fallen)
        self.in_palifico = bool(fallen) and sum(count > 0 for count in self.counts) >= 3
        if self.in_palifico:
            self.mover = min(fallen, key=lambda seat: (seat - mover - 1) % self.players)

    def see_who_leaves(self, before, beaten):
        out = {seat for seat in range(self.players) if before[seat] and not self.counts[seat]}
        for seat in beaten if self.single_round else out:
            self.lasted[seat] = self.rounds
        leaving = out if self.eliminated == "terminate" else set()
        if self.single_round or sum(count > 0 for count in self.counts) == 1:
            self.winners = [seat for seat in range(self.players) if self.lasted[seat] == math.inf]
            leaving = set(range(self.players)) - self.done
        self.done |= leaving
        return leaving

    def dense_rewards(self, before):
        """Each die lost or regained is worth 1 to its owner, and the opposite to the rest."""
        changes = [new - old for new, old in zip(self.counts, before, strict=True)]
        rivals = sum(count > 0 for count in before) - 1
        return [
            change - (sum(changes) - change) / rivals if had else 0.0
            for change, had in zip(changes, before, strict=True)
        ]
