"""What Bluffer's Dice pays."""

from dice_envs.bluffers.state import Rules, State
from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.core import pay_shares, rank_reward, win_reward


@inlined_kernel
def players_with_dice(game: State, rules: Rules) -> int:
    players = 0
    for seat in range(rules.num_players):
        players += game.dice_counts[seat] > 0
    return players


@inlined_kernel
def pay_dense(game: State, rules: Rules, seat: int, amount: int, rewards: Floats) -> None:
    """`seat` gets the amount, and the others who have dice share its opposite.

    Call it before any die changes hands.
    """
    if rules.dense:
        share = -amount / (players_with_dice(game, rules) - 1)
        for other in range(rules.num_players):
            rewards[other] = share if game.dice_counts[other] > 0 else 0
        rewards[seat] = amount


@kernel
def pay_leaver(game: State, rules: Rules, seat: int, rewards: Floats) -> None:
    """Pay a seat that terminates while the game goes on."""
    if rules.ranked:
        rewards[seat] = reward_for_place(game, rules, seat)
    elif not rules.dense:
        rewards[seat] = win_reward(0.0, rules.num_players)


@inlined_kernel
def pay_result(game: State, rules: Rules, rewards: Floats) -> None:
    if rules.ranked:
        pay_places(game, rules, rewards)
    else:
        pay_shares(game, rewards)


@kernel
def pay_places(game: State, rules: Rules, rewards: Floats) -> None:
    """The winners tie for the first place, and those whom they have just beaten for the next."""
    for seat in range(rules.num_players):
        if not game.won[seat] and game.players_ahead[seat] == 0:
            game.players_ahead[seat] = game.won.sum()
    for seat in range(rules.num_players):
        if not game.out[seat]:
            rewards[seat] = reward_for_place(game, rules, seat)


@kernel
def reward_for_place(game: State, rules: Rules, seat: int) -> float:
    ahead, tied = game.players_ahead[seat], 0
    for other in range(rules.num_players):
        tied += game.players_ahead[other] == ahead
    return rank_reward(ahead, tied, rules.num_players)


@kernel
def place_those_without_dice(game: State, rules: Rules) -> None:
    """Those who go out together tie, behind all who still have dice."""
    ahead = players_with_dice(game, rules)
    for seat in range(rules.num_players):
        if game.dice_counts[seat] == 0 and game.players_ahead[seat] == 0:
            game.players_ahead[seat] = ahead
