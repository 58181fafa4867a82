"""The rules again, slowly and in plain Python. Nothing here is shared with the engine."""


def win_rewards(players, winners):
    return [
        (players * (1 / len(winners) if seat in winners else 0) - 1) / (players - 1)
        for seat in range(players)
    ]
