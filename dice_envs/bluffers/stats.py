"""A Bluffer's Dice player's behaviour statistics, counted just before each of its moves."""

from dice_envs.bluffers.house_rules import rules_in_force
from dice_envs.bluffers.observation import odds
from dice_envs.bluffers.rules import count_matching, matches
from dice_envs.bluffers.state import Rules, State
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Ints

BIDS, BLUFFS, BIDS_FACED, CALLS, RIGHT_CALLS = range(5)
STATS = {
    "bluff_rate": (BLUFFS, BIDS),
    "call_rate": (CALLS, BIDS_FACED),
    "right_call_rate": (RIGHT_CALLS, CALLS),
}


@kernel
def count_stats(game: State, rules: Rules, action: int, counts: Ints) -> None:
    """A bluff is a bid that is more likely false than true, given the bidder's own dice."""
    rules = rules_in_force(game, rules, game.to_move)
    counts[BIDS_FACED] += game.bid_quantity > 0
    if action == rules.call:
        counts[CALLS] += 1
        counts[RIGHT_CALLS] += count_matching(game, rules, game.bid_face) < game.bid_quantity
    elif action < rules.num_bids:
        face = rules.face_of[action]
        needed = rules.quantity_of[action] - matches(game.hands[game.to_move], rules, face)
        unseen = game.dice_in_play - game.dice_counts[game.to_move]
        counts[BIDS] += 1
        counts[BLUFFS] += odds(rules, face, unseen, needed) < 0.5 - 1e-9
