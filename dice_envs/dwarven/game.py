"""Dwarven Dice, as the adapters see it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dice_envs.bots import RandomBot
from dice_envs.dwarven import kernels, text
from dice_envs.dwarven.bots.expectimax import ExpectimaxBot
from dice_envs.dwarven.bots.greedy import GreedyBot, RaiderBot
from dice_envs.dwarven.observation import observation_layout
from dice_envs.dwarven.options import Options
from dice_envs.dwarven.parser import read_moves
from dice_envs.dwarven.pieces import action_names
from dice_envs.dwarven.position import set_up
from dice_envs.dwarven.state import RULES, STATE
from dice_envs.dwarven.stats import STATS
from dice_envs.dwarven.view import View, make_view
from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Records
from dice_envs.runtime.layout import store_offsets


class DwarvenDice(Game):
    name = "dwarven"
    title = "Dwarven Dice"
    version = 0
    options_type = Options
    neutral_options = ("reward",)
    position_keys = ("first_player", "dice", "table", "gems")
    state_dtype = STATE
    kernels = kernels
    bots = {bot.name: bot for bot in (RandomBot, GreedyBot, RaiderBot, ExpectimaxBot)}
    stats = STATS
    default_bot = "greedy"
    options: Options

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        self.layout = observation_layout(self.options)
        self.privileged_size = 0
        self.action_names = action_names(self.num_players)
        self.rules = np.zeros(1, RULES)
        self.rules["num_players"] = self.num_players
        self.rules["max_turns"] = self.options.max_turns
        self.rules["finish_last_turn"] = self.options.finish_last_turn
        self.rules["dense"] = self.options.reward == "dense"
        store_offsets(self.rules["at"], self.layout)

    def set_up(self, states: Records, position: Mapping[str, Any]) -> None:
        set_up(states[0], self.options, position)

    def redraw_hidden(self, states: Records, seat: int) -> None:
        """Nothing on the table is hidden."""

    def view(self, state: Any, seat: int) -> View:
        return make_view(state, self.num_players, seat)

    def rules_text(self) -> str:
        return text.rules_text(self.options)

    def describe(self, *views: View) -> str:
        return text.describe(views)

    def draw(self, *views: View) -> Any:
        from dice_envs.dwarven.render import draw

        return draw(views)

    def describe_moves(self, mask: Bools) -> str:
        return ", ".join(self.action_names[action] for action in np.flatnonzero(mask))

    def narrate(self, before: View, action: int, after: View) -> list[str]:
        return text.narrate(before, self.action_names[action], after)

    def read_moves(self, reply: str, view: View) -> list[str]:
        return read_moves(reply, view)
