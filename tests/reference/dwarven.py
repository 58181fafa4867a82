from collections import Counter

from reference import rank_rewards, win_rewards

BAG = {"black": 60, "blue": 12, "red": 6, "purple": 4, "green": 3}
POINTS = {"black": 1, "blue": 5, "red": 10, "purple": 15, "green": 20}
CAPTURES = {
    "beer": "black",
    "horns": "black",
    "axe": "blue",
    "bomb": "red",
    "lantern": "purple",
    "head": "green",
}


class Dwarven:
    """`luck` supplies rolls and draws: `roll(kind, count)` and `draw(bag, count)`, as lists."""

    def __init__(
        self,
        first_player,
        luck,
        num_players=3,
        max_turns=200,
        finish_last_turn=False,
        reward="win",
        bag=BAG,
    ):
        self.players, self.max_turns = num_players, max_turns
        self.finish_last_turn, self.reward = finish_last_turn, reward
        self.bag, self.table = list(Counter(bag).elements()), []
        self.gems = [[] for _ in range(num_players)]
        self.mover, self.turns, self.committed, self.offered = first_player, 0, [], []
        self.winners, self.truncated = None, False
        self.phase, self.dice = "spend", luck.roll("turn", 8)

    def points(self):
        return [sum(POINTS[gem] for gem in gems) for gems in self.gems]

    def legal(self):
        if self.phase == "inherit":
            return {"roll"} | {f"keep {symbol}" for symbol in self.offered}
        if self.phase == "challenge":
            return {"pass"} | {f"spend {die}" for die in self.dice if die in ("beer", "horns")}
        moves = {"pass"} | {f"commit {die}" for die in self.dice}
        moves |= {f"spend {die}" for die in self.dice if die not in ("lantern", "head")}
        if "lantern" in self.dice:
            moves |= {f"spend lantern {gem}" for gem in self.bag}
        if "head" in self.dice and len(self.dice) - 1 >= 2:
            for place in range(1, self.players):
                held = self.gems[(self.mover + place) % self.players]
                moves |= {f"challenge +{place} {gem}" for gem in held}
        return moves

    def play(self, move, luck):
        before = self.points()
        verb, *words = move.split()
        turn_over = getattr(self, f"do_{verb}")(luck, *words)
        if not self.bag and (turn_over or not self.finish_last_turn):
            best = max(self.points())
            self.winners = [seat for seat, points in enumerate(self.points()) if points == best]
        elif turn_over:
            self.next_turn(luck)

        if self.reward == "dense":
            gains = [(new - old) / 100 for new, old in zip(self.points(), before, strict=True)]
            return [gain - (sum(gains) - gain) / (self.players - 1) for gain in gains]
        if self.winners is None:
            return [0.0] * self.players
        if self.reward == "rank":
            return [-1] * self.players if self.truncated else rank_rewards(self.points())
        return win_rewards(self.players, self.winners)

    def next_turn(self, luck):
        self.turns += 1
        if self.turns == self.max_turns:
            self.winners, self.truncated = [], True
            return
        self.mover = (self.mover + 1) % self.players
        self.phase, self.offered, self.committed, self.dice = "inherit", self.committed, [], []
        if not self.offered:
            self.do_roll(luck)

    def do_keep(self, luck, symbol):
        self.committed += [die for die in self.offered if die == symbol]
        self.offered = [die for die in self.offered if die != symbol]
        return False

    def do_roll(self, luck):
        self.phase, self.offered = "spend", []
        self.dice = luck.roll("turn", 8 - len(self.committed))
        return False

    def do_pass(self, luck):
        return True

    def do_spend(self, luck, symbol, colour=None):
        self.dice.remove(symbol)
        if self.phase == "challenge":
            return self.attack(luck, len(self.dice))
        if symbol in ("beer", "horns"):
            self.dice = luck.roll("turn", len(self.dice))
        else:
            count = min(3 if symbol == "bomb" else 1, len(self.bag))
            for gem in [colour] if colour else luck.draw(self.bag, count):
                self.bag.remove(gem)
                self.table.append(gem)
        return not self.dice

    def do_commit(self, luck, symbol):
        self.dice.remove(symbol)
        self.committed.append(symbol)
        if self.committed.count(symbol) == 3:
            self.committed = [die for die in self.committed if die != symbol]
            self.take(self.table, CAPTURES[symbol])
        return not self.dice

    def do_challenge(self, luck, place, colour):
        self.dice.remove("head")
        self.phase, self.prize = "challenge", colour
        self.defender = (self.mover + int(place)) % self.players
        half = len(self.dice) // 2
        self.defender_dice = len(self.dice) - half
        return self.attack(luck, half)

    def attack(self, luck, count):
        self.dice = luck.roll("attack", count)
        if "head" not in self.dice:
            return "beer" not in self.dice and "horns" not in self.dice
        if self.dice.count("head") > luck.roll("defence", self.defender_dice).count("head"):
            self.take(self.gems[self.defender], self.prize)
        return True

    def take(self, pile, colour):
        self.gems[self.mover] += [gem for gem in pile if gem == colour]
        pile[:] = [gem for gem in pile if gem != colour]
