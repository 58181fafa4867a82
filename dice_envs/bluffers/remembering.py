"""The kernels of a game under `memory` or `history`. A game without them pays for none of this."""

import functools
from typing import Any

from dice_envs.bluffers.history import keep_round, write_history
from dice_envs.bluffers.memory import count_round, write_memory
from dice_envs.bluffers.state import NOBODY, PastState, Rules
from dice_envs.jit import inlined_kernel
from dice_envs.runtime.arrays import Floats


@functools.cache
def remembering(game_type: Any) -> type:
    """A subclass whose kernels also keep and show the past."""
    start_plain, play_plain = game_type.start_game, game_type.play
    write_plain = game_type.write_observation

    @inlined_kernel
    def start_game(game: PastState, rules: Rules) -> None:
        game.memory[: rules.num_players] = 0
        game.past_movers[: rules.history] = NOBODY
        game.past_hands[: rules.past_rounds * rules.num_players * rules.num_sides] = 0
        start_plain(game, rules)

    @inlined_kernel
    def play(game: PastState, rules: Rules, action: int, rewards: Floats) -> None:
        if action >= rules.num_bids:
            if rules.memory:
                count_round(game, rules)
            if rules.history:
                keep_round(game, rules, action)
        play_plain(game, rules, action, rewards)

    @inlined_kernel
    def write_observation(game: PastState, rules: Rules, seat: int, vector: Floats) -> None:
        write_plain(game, rules, seat, vector)
        if rules.memory:
            write_memory(game, rules, seat, vector)
        if rules.history:
            write_history(game, rules, seat, vector)

    kernels: tuple[Any, ...] = start_game, play, write_observation
    names = "start_game", "play", "write_observation"
    members = dict(zip(names, map(staticmethod, kernels), strict=True))
    return type(game_type.__name__, (game_type,), members)
