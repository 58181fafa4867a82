"""The options of Bluffer's Dice."""

from dataclasses import dataclass
from numbers import Real

from dice_envs.runtime.checks import check_choice, check_flag, check_integer, is_list
from dice_envs.runtime.core import MAX_SEATS, REWARDS

MAX_DICE = 10
MAX_SIDES = 12
MAX_HISTORY = 4096
RAISE_RULES = ("quantity_first", "monotone", "face_first")
ACES = ("wild", "wild_high", "wild_no_bid", "plain", "perudo")
SPOT_ON = ("off", "regain", "others_lose")
OPENERS = ("loser", "winner")


@dataclass(frozen=True)
class Options:
    """The options of Bluffer's Dice. docs/bluffers.md explains their values.

    Attributes:
        num_players: From 2 to 16.
        num_dice: From 1 to 10, or one count for each seat.
        num_sides: From 2 to 12.
        raise_rule: "quantity_first", "monotone" or "face_first".
        aces: "wild", "wild_high", "wild_no_bid", "plain" or "perudo".
        single_round: Whether the first call ends the game.
        eliminated: "wait", or "terminate" to end a player's episode with their last die.
        reward: "win", "dense" or "rank".
        uneven_starts: The share of games that start with random dice counts.
        palifico: Whether a player who first falls to one die opens a special round.
        spot_on: "off", or what a right claim that the bid is exact does: "regain" or "others_lose".
        opener: Who opens the round after a call: its "loser" or its "winner".
        memory: Whether the observation has statistics of each seat's play in the finished rounds.
        history: How many of the game's last moves the observation has, from 0 to 4096.

    Raises:
        ValueError: If a value is not one of those, or two contradict each other.
    """

    num_players: int = 2
    num_dice: int | tuple[int, ...] = 5
    num_sides: int = 6
    raise_rule: str = "quantity_first"
    aces: str = "wild"
    single_round: bool = False
    eliminated: str = "wait"
    reward: str = "win"
    uneven_starts: float = 0.0
    palifico: bool = False
    spot_on: str = "off"
    opener: str = "loser"
    memory: bool = False
    history: int = 0

    def __post_init__(self) -> None:
        players = check_integer("num_players", self.num_players, 2, MAX_SEATS)
        chance = self.uneven_starts
        if isinstance(chance, bool) or not isinstance(chance, Real) or not 0 <= float(chance) <= 1:
            raise ValueError(f"uneven_starts must be a number from 0 to 1, not {chance!r}")
        spot_on: object = self.spot_on
        vars(self).update(
            num_players=players,
            num_dice=self._checked_dice(players),
            num_sides=check_integer("num_sides", self.num_sides, 2, MAX_SIDES),
            raise_rule=check_choice("raise_rule", self.raise_rule, RAISE_RULES),
            aces=check_choice("aces", self.aces, ACES),
            single_round=check_flag("single_round", self.single_round),
            eliminated=check_choice("eliminated", self.eliminated, ("wait", "terminate")),
            reward=check_choice("reward", self.reward, REWARDS),
            uneven_starts=float(chance),
            palifico=check_flag("palifico", self.palifico),
            # YAML reads a bare `off` as False.
            spot_on=check_choice("spot_on", "off" if spot_on is False else spot_on, SPOT_ON),
            opener=check_choice("opener", self.opener, OPENERS),
            memory=check_flag("memory", self.memory),
            history=check_integer("history", self.history, 0, MAX_HISTORY),
        )
        if self.aces == "perudo" and self.raise_rule != "quantity_first":
            raise ValueError(
                f"aces='perudo' contradicts raise_rule={self.raise_rule!r}, since it lets the "
                "quantity and the face fall; use raise_rule='quantity_first', or other aces"
            )

    def _checked_dice(self, players: int) -> int | tuple[int, ...]:
        if not is_list(self.num_dice):
            return check_integer("num_dice", self.num_dice, 1, MAX_DICE)
        counts = tuple(check_integer("num_dice", count, 1, MAX_DICE) for count in self.num_dice)
        if len(counts) != players:
            raise ValueError(
                f"num_dice needs one count for each of the {players} seats, not {list(counts)}"
            )
        return counts if len(set(counts)) > 1 else counts[0]

    @property
    def starting_dice(self) -> tuple[int, ...]:
        dice = self.num_dice
        return dice if isinstance(dice, tuple) else (dice,) * self.num_players

    @property
    def num_bids(self) -> int:
        return sum(self.starting_dice) * self.num_sides

    @property
    def has_spot_on(self) -> bool:
        return self.spot_on != "off"

    @property
    def has_past(self) -> bool:
        """Whether the observation tells of earlier rounds."""
        return self.memory or self.history > 0

    @property
    def past_rounds(self) -> int:
        """How many showdowns the last `history` moves can hold."""
        rounds = (self.history + 1) // 2
        return rounds if self.spot_on == "regain" else min(rounds, sum(self.starting_dice) - 1)

    @property
    def faces_low_to_high(self) -> tuple[int, ...]:
        others = range(2, self.num_sides + 1)
        return (*others, 1) if self.aces == "wild_high" else (1, *others)
