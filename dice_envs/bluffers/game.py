"""Bluffer's Dice, as the adapters see it."""

from collections.abc import Mapping
from typing import Any

from dice_envs.bluffers import kernels, text
from dice_envs.bluffers.bots.bayesian import BayesianBot
from dice_envs.bluffers.bots.probabilistic import BlufferBot, ProbabilisticBot
from dice_envs.bluffers.observation import observation_layout, privileged_size
from dice_envs.bluffers.options import Options
from dice_envs.bluffers.parser import read_moves
from dice_envs.bluffers.position import set_up
from dice_envs.bluffers.rules import roll_hand
from dice_envs.bluffers.state import STATE
from dice_envs.bluffers.stats import STATS
from dice_envs.bluffers.symmetry import face_symmetry
from dice_envs.bluffers.tables import compile_rules
from dice_envs.bluffers.view import View, make_view
from dice_envs.bots import RandomBot
from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Records
from dice_envs.runtime.layout import Symmetry


class BluffersDice(Game):
    name = "bluffers"
    title = "Bluffer's Dice"
    version = 0
    options_type = Options
    neutral_options = ("reward", "eliminated", "uneven_starts", "single_round")
    position_keys = ("first_player", "dice")
    state_dtype = STATE
    kernels = kernels
    bots = {bot.name: bot for bot in (RandomBot, ProbabilisticBot, BlufferBot, BayesianBot)}
    stats = STATS
    default_bot = "probabilistic"
    options: Options

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        self.rules = compile_rules(self.options)
        self.layout = observation_layout(self.options)
        self.privileged_size = privileged_size(self.options)
        quantities = range(1, sum(self.options.starting_dice) + 1)
        faces = range(1, self.options.num_sides + 1)
        bids = (f"bid {quantity}x{face}" for quantity in quantities for face in faces)
        self.action_names = (*bids, "call")

    def symmetry(self) -> Symmetry:
        return face_symmetry(self.options)

    def set_up(self, states: Records, position: Mapping[str, Any]) -> None:
        set_up(states[0], self.options, position)

    def redraw_hidden(self, states: Records, seat: int) -> None:
        for other in range(self.num_players):
            if other != seat:
                roll_hand(states[0], self.rules[0], other)

    def view(self, state: Any, seat: int) -> View:
        return make_view(state, self.rules, seat)

    def rules_text(self) -> str:
        return text.rules_text(self.options)

    def describe(self, *views: View) -> str:
        return text.describe(views)

    def draw(self, *views: View) -> Any:
        from dice_envs.bluffers.render import draw

        return draw(views, self.options)

    def describe_moves(self, mask: Bools) -> str:
        return text.describe_moves(mask, self.options)

    def narrate(self, before: View, action: int, after: View) -> list[str]:
        return text.narrate(before, self.action_names[action], after)

    def read_moves(self, reply: str, view: View) -> list[str]:
        return read_moves(reply)
