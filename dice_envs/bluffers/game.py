"""Bluffer's Dice, as the adapters see it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dice_envs.bluffers.bots.bayesian import BayesianBot
from dice_envs.bluffers.bots.population import BluffersPopulation
from dice_envs.bluffers.bots.probabilistic import BlufferBot, ProbabilisticBot
from dice_envs.bluffers.observation import (
    face_symmetry,
    observation_sections,
    privileged_size,
    write_observation,
    write_privileged,
)
from dice_envs.bluffers.options import Options
from dice_envs.bluffers.parser import read_moves
from dice_envs.bluffers.position import are_possible, set_up
from dice_envs.bluffers.remembering import remembering
from dice_envs.bluffers.rules import forfeit, is_legal, play, roll_hand, start_game, write_mask
from dice_envs.bluffers.state import STATE, state_dtype
from dice_envs.bluffers.stats import STATS, count_stats
from dice_envs.bluffers.tables import compile_rules
from dice_envs.bluffers.text import describe, describe_moves, narrate, rules_text
from dice_envs.bluffers.view import View, make_view
from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Ints, Records
from dice_envs.runtime.layout import Symmetry


class BluffersDice(Game):
    """Bluffer's Dice, a form of Liar's Dice. docs/bluffers.md has the rules.

    Args:
        **options: The fields of `dice_envs.bluffers.Options`.

    Raises:
        ValueError: If an option is unknown or has a bad value.
    """

    name = "bluffers"
    title = "Bluffer's Dice"
    version = 0
    options_type = Options
    neutral_options = ("reward", "eliminated", "uneven_starts", "single_round", "opener")
    observation_options = ("memory", "history")
    one_learner_options = {"eliminated": "terminate"}  # the episode ends when the learner is out
    position_keys = ("first_player", "dice")
    state_dtype = STATE
    zero_sum = True
    bots = {bot.name: bot for bot in (ProbabilisticBot, BlufferBot, BayesianBot)}
    default_bot = "probabilistic"
    population = BluffersPopulation
    stats = STATS
    options: Options

    start_game = staticmethod(start_game)
    is_legal = staticmethod(is_legal)
    write_mask = staticmethod(write_mask)
    play = staticmethod(play)
    forfeit = staticmethod(forfeit)
    write_observation = staticmethod(write_observation)
    write_privileged = staticmethod(write_privileged)
    count_stats = staticmethod(count_stats)

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        self.state_dtype = state_dtype(self.options)
        self.privileged_size = privileged_size(self.options)
        has_one_round = self.options.starting_dice == (1, 1) and not self.options.has_spot_on
        self.perfect_recall = self.options.single_round or has_one_round
        quantities = range(1, sum(self.options.starting_dice) + 1)
        faces = range(1, self.options.num_sides + 1)
        bids = (f"bid {quantity}x{face}" for quantity in quantities for face in faces)
        self.action_names = (*bids, *["spot on"] * self.options.has_spot_on, "call")

    def _kernel_source(self) -> type:
        return remembering(type(self)) if self.options.has_past else type(self)

    def observation_sections(self) -> dict[str, int]:
        return observation_sections(self.options)

    def make_rules(self) -> Records:
        return compile_rules(self.options)

    @property
    def bid_order(self) -> Ints:
        """The bids' action ids from the lowest to the highest, the order that every round keeps.

        A palifico round keeps that of `aces="plain"`.
        """
        order: Ints = self.rules[0]["bid_on_rung"][: self.options.num_bids].astype(np.int64)
        return order

    def symmetry(self) -> Symmetry:
        return face_symmetry(self.options)

    def set_up(self, states: Records, position: Mapping[str, Any]) -> None:
        set_up(states[0], self.options, self.rules[0], position)

    def redraw_hidden(self, states: Records, seat: int) -> None:
        for other in range(self.num_players):
            if other != seat:
                roll_hand(states[0], self.rules[0], other)

    def are_in_play(self, states: Records) -> Bools:
        return super().are_in_play(states) & are_possible(states, self.rules[0])

    def view(self, state: Any, seat: int) -> View:
        return make_view(state, self.rules, self.action_names, seat)

    def rules_text(self) -> str:
        return rules_text(self.options)

    def describe(self, *views: View) -> str:
        return describe(views)

    def draw(self, *views: View) -> Any:
        from dice_envs.bluffers.render import draw

        return draw(views, self.options)

    def describe_moves(self, mask: Bools) -> str:
        return describe_moves(mask, self.options)

    def narrate(self, before: View, action: int, after: View) -> list[str]:
        return narrate(before, self.action_names[action], after)

    def read_moves(self, reply: str, view: View) -> list[str]:
        return read_moves(reply)
