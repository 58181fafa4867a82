"""How a trained agent stands against its game's bots, so that a run that failed says so."""

from dice_envs.game import game_of
from dice_training.evaluation.matches import MatchResult, play_match
from dice_training.evaluation.wording import percent_range
from dice_training.networks.agent import LearnedAgent

SEED = 2**65  # which neither `dice eval` nor the evaluations during a run use
MOST_UNFINISHED = 0.05  # of a match's games, before that is worth a remark


def describe_standings(agent: LearnedAgent, games: int) -> str:
    game = game_of(agent)
    even = 1 / game.num_players
    lines = [f"Against each bot, over {games:,} games, where an even share is {even:.1%}:"]
    for bot in game.bots:
        result = play_match(game, agent, bot, games, SEED)
        figure = f"{result.win_rate:6.1%} ({percent_range(result.interval)})"
        lines.append(f"  {bot:<{max(map(len, game.bots))}} {figure}, {_verdict(result, even)}")
    return "\n".join(lines)


def _verdict(result: MatchResult, even: float) -> str:
    low, high = result.interval
    place = "above" if low > even else "BELOW" if high < even else "level with"
    unfinished = result.unfinished / result.games
    remark = f"; {unfinished:.0%} of the games had no winner" * (unfinished > MOST_UNFINISHED)
    return f"{place} an even share{remark}"
