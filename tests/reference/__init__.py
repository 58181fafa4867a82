"""The rules again, slowly and in plain Python. Nothing here is shared with the engine."""


def win_rewards(players, winners):
    return [
        (players * (1 / len(winners) if seat in winners else 0) - 1) / (players - 1)
        for seat in range(players)
    ]


def rank_rewards(scores):
    """The higher score has the better place."""
    by_place = sorted(scores)
    steps = [-1 + 2 * place / (len(scores) - 1) for place in range(len(scores))]
    shared = [[pay for pay, its in zip(steps, by_place, strict=True) if its == s] for s in scores]
    return [sum(pays) / len(pays) for pays in shared]
