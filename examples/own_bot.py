"""A Bluffer's Dice bot of your own. In this folder, `dice eval own_bot:Doubter --game bluffers`."""

import dice_envs
from dice_training import play_match


class Doubter(dice_envs.Player):
    """Calls a bid of more than it expects on the table, and otherwise makes the lowest raise."""

    def act(self, view, legal):
        if view.bids:
            _, quantity, face = view.bids[-1]
            counting = {face, 1}  # aces are wild
            held = sum(die in counting for die in view.dice)
            unseen = sum(view.dice_counts) - len(view.dice)
            if quantity > held + unseen * len(counting) / 6:
                return "call"
        return legal[0]


if __name__ == "__main__":
    result = play_match(dice_envs.bluffers.env(), Doubter(), "probabilistic", games=500)
    print(f"wins {result.win_rate:.1%} of {result.games} games against probabilistic")
