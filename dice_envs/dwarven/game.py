"""Dwarven Dice, as the adapters see it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dice_envs.dwarven.bots.expectimax import ExpectimaxBot
from dice_envs.dwarven.bots.greedy import GreedyBot, RaiderBot
from dice_envs.dwarven.observation import observation_sections, write_observation
from dice_envs.dwarven.options import Options
from dice_envs.dwarven.parser import read_moves
from dice_envs.dwarven.pieces import POINTS, action_names
from dice_envs.dwarven.position import are_possible, set_up
from dice_envs.dwarven.rules import forfeit, is_legal, play, start_game, write_mask
from dice_envs.dwarven.state import RULES, STATE
from dice_envs.dwarven.stats import STATS, count_stats
from dice_envs.dwarven.text import describe, narrate, rules_text
from dice_envs.dwarven.view import View, make_view
from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Records
from dice_envs.runtime.layout import store_offsets


class DwarvenDice(Game):
    """Dwarven Dice, a game of mining and stealing gems. docs/dwarven.md has the rules.

    Args:
        **options: The fields of `dice_envs.dwarven.Options`.

    Raises:
        ValueError: If an option is unknown or has a bad value.
    """

    name = "dwarven"
    title = "Dwarven Dice"
    version = 0
    options_type = Options
    neutral_options = ("reward",)
    position_keys = ("first_player", "dice", "table", "gems")
    state_dtype = STATE
    perfect_information = True
    bots = {bot.name: bot for bot in (GreedyBot, RaiderBot, ExpectimaxBot)}
    default_bot = "greedy"
    stats = STATS
    options: Options

    start_game = staticmethod(start_game)
    is_legal = staticmethod(is_legal)
    write_mask = staticmethod(write_mask)
    play = staticmethod(play)
    forfeit = staticmethod(forfeit)
    write_observation = staticmethod(write_observation)
    count_stats = staticmethod(count_stats)

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        self.action_names = action_names(self.num_players)

    def observation_sections(self) -> dict[str, int]:
        return observation_sections(self.options)

    def make_rules(self) -> Records:
        rules = np.zeros(1, RULES)
        rules["num_players"] = self.num_players
        rules["max_turns"] = self.options.max_turns
        rules["finish_last_turn"] = self.options.finish_last_turn
        rules["dense"] = self.options.reward == "dense"
        rules["ranked"] = self.options.reward == "rank"
        bag = np.array(self.options.full_bag)
        rules["full_bag"], rules["num_gems"] = bag, bag.sum()
        rules["per_gem_of"] = 1 / np.maximum(bag, 1)
        rules["per_gem"], rules["per_point"] = 1 / bag.sum(), 1 / (bag @ POINTS)
        store_offsets(rules["at"], self.layout)
        return rules

    def set_up(self, states: Records, position: Mapping[str, Any]) -> None:
        set_up(states[0], self.options, position)

    def are_in_play(self, states: Records) -> Bools:
        return super().are_in_play(states) & are_possible(states, self.options)

    def view(self, state: Any, seat: int) -> View:
        return make_view(state, self.num_players, seat)

    def rules_text(self) -> str:
        return rules_text(self.options)

    def describe(self, *views: View) -> str:
        return describe(views)

    def draw(self, *views: View) -> Any:
        from dice_envs.dwarven.render import draw

        return draw(views)

    def narrate(self, before: View, action: int, after: View) -> list[str]:
        return narrate(before, self.action_names[action], after)

    def read_moves(self, reply: str, view: View) -> list[str]:
        return read_moves(reply, view)
