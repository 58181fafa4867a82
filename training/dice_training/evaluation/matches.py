"""One agent against a table of others, with the seats in rotation."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from pettingzoo import AECEnv

from dice_envs.adapters.wrapped import refuse_wrappers, wrappers_of
from dice_envs.agents import Agent, name_of
from dice_envs.errors import AgentError
from dice_envs.game import Game, game_of
from dice_envs.players import Player
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.checks import check_integer, check_seed, is_list
from dice_training.agents.loading import load_agent
from dice_training.display import html_table
from dice_training.evaluation.batched import play_batched
from dice_training.evaluation.deals import deal, remembers
from dice_training.evaluation.in_turn import play_in_turn
from dice_training.evaluation.scoresheet import Scoresheet, shares_of
from dice_training.evaluation.wording import percent, percent_range
from dice_training.intervals import win_interval
from dice_training.storage.replays import Replay, check_replay_file

MOST_GAMES = 10**8
MOST_CONCURRENCY = 256

Spec = Agent | Player | str | os.PathLike[str]


@dataclass(frozen=True)
class Share:
    """How one of the players at a match's table fared.

    Attributes:
        agent: Its name.
        win_rate: Its mean share of the win.
        interval: The 95% interval of that.
        invalid_replies: How many of its model's replies were refused.
    """

    agent: str
    win_rate: float
    interval: tuple[float, float]
    invalid_replies: int


@dataclass(frozen=True)
class MatchResult:
    """An agent's results in a match.

    Attributes:
        agent: Its name.
        opponent: The name of the agent in the other seats, or a mixed table's names with commas.
        games: How many were played.
        win_rate: Its mean share of the win. A tie counts in part, and an unfinished game as no win.
        interval: The 95% interval of that.
        unfinished: How many games were truncated.
        by_seat: The win rate by place in the order of play, the first player first.
        style: The game's behaviour statistics, for the agent's moves.
        shares: Its share of each game's win.
        finished: Whether each game ran to its end.
        groups: For each game, the number of its round of the seats. Those have the same rolls,
            unless a player remembers.
        replays: The games, if they were recorded.
        invalid_replies: How many of its model's replies were refused, if it is a language model.
        table: Each player's `Share`: the agent's, and then those of the seats after it.
    """

    agent: str
    opponent: str
    games: int
    win_rate: float
    interval: tuple[float, float]
    unfinished: int
    by_seat: list[float | None]
    style: dict[str, float | None]
    shares: Floats = field(repr=False)
    finished: Any = field(repr=False)
    groups: Ints = field(repr=False)
    replays: list[Replay] = field(repr=False)
    invalid_replies: int = 0
    table: tuple[Share, ...] = ()

    def summary(self) -> dict[str, Any]:
        """The figures, as values that JSON can hold."""
        bulky = ("shares", "finished", "groups", "replays")
        figures = {key: value for key, value in vars(self).items() if key not in bulky}
        return figures | {"table": [asdict(share) for share in self.table]}

    def _repr_html_(self) -> str:
        rows = ((s.agent, percent(s.win_rate), percent_range(s.interval)) for s in self.table)
        caption = f"{self.games:,} games, {self.unfinished:,} unfinished"
        return html_table(["agent", "win rate", "95% interval"], rows, caption)


def play_match(
    env: Any,
    agent: Spec,
    opponent: Spec | Sequence[Spec],
    games: int = 1000,
    seed: int = 0,
    *,
    record: bool = False,
    progress: Callable[[int], object] | None = None,
    concurrency: int = 1,
    save_to: str | os.PathLike[str] | None = None,
) -> MatchResult:
    """Play an agent or a player in one seat against those in the others.

    Each set of rolls is played once with the agent in each seat. If a player remembers, the seats
    rotate all the same, but every game has new rolls.

    Args:
        env: An environment, a batch or a game. Games are played through PettingZoo wrappers.
        agent: An agent, a player, or anything that `load_agent` takes.
        opponent: Likewise, for all the other seats. Or a list, with one for each seat after the
            agent's.
        games: How many.
        seed: Fixes the rolls and the agents' draws.
        record: Keep the games as replays.
        progress: Is called with the number of games that have just ended.
        concurrency: How many games are in flight at once, with players or wrappers. Agents alone
            always play thousands at once.
        save_to: A replay file, to which games are added as they end.

    Returns:
        The agent's results.

    Raises:
        ValueError: If an agent does not fit the game, an argument has a bad value, or a wrapper
            cannot be honoured.
        AgentError: If an agent or a player raises, or answers with anything but legal moves. The
            games that were over are saved, and if recorded are its `replays`.
    """
    game, wrapped = game_of(env), _wrapped(env)
    games = check_integer("games", games, 1, MOST_GAMES)
    concurrency = min(games, check_integer("concurrency", concurrency, 1, MOST_CONCURRENCY))
    check_seed(seed)
    entrants = [load_entrant(agent, env), *_opponents(opponent, env)]
    if save_to is not None:
        check_replay_file(save_to := Path(save_to))
    sheet = Scoresheet(game, record, save_to, progress)
    deals = partial(deal, games, game.num_players, seed, paired=not remembers(entrants))
    try:
        if wrapped is None and not any(isinstance(each, Player) for each in entrants):
            play_batched(game, cast(list[Agent], entrants), deals(), seed, sheet)
        else:
            play_in_turn(game, wrapped, entrants, deals, seed, sheet, concurrency)
    except AgentError as error:
        error.replays = sheet.replays
        raise
    return _result(game, [name_of(each) for each in entrants], sheet)


def load_entrant(spec: Spec, env: Any) -> Agent | Player:
    """A factory gets an environment of its own, so that it cannot disturb the one in play."""
    return load_agent(spec, game_of(env))


def _wrapped(env: Any) -> Any:
    """The environment if its games must be played in it, and otherwise None."""
    if not isinstance(env, AECEnv):
        refuse_wrappers(env, "a match plays every seat, so it takes PettingZoo's wrappers only")
    return env if wrappers_of(env) else None


def _opponents(opponent: Any, env: Any) -> list[Agent | Player]:
    others = game_of(env).num_players - 1
    specs = list(opponent) if is_list(opponent) else [opponent] * others
    if len(specs) != others:
        raise ValueError(
            f"a table of {others + 1} takes one opponent, or one for each of the {others} other "
            f"seats, not {len(specs)}; set num_players={len(specs) + 1} for these"
        )
    keys = [spec if isinstance(spec, str | os.PathLike) else id(spec) for spec in specs]
    distinct = dict(zip(keys, specs, strict=True))
    loaded = {key: load_entrant(spec, env) for key, spec in distinct.items()}
    return [loaded[key] for key in keys]


def _result(game: Game, names: list[str], sheet: Scoresheet) -> MatchResult:
    won, finished, turns = sheet.totals()
    groups, seats = np.arange(len(won)) // game.num_players, range(game.num_players)

    def share(place: int) -> Share:
        shares, refused = shares_of(won, place), int(sheet.invalid_replies[place])
        return Share(names[place], float(shares.mean()), win_interval(shares, groups), refused)

    table, shares = tuple(map(share, seats)), shares_of(won, 0)
    return MatchResult(
        **vars(table[0]),
        opponent=names[1] if len(set(names[1:])) == 1 else ", ".join(names[1:]),
        games=len(won),
        unfinished=int((~finished).sum()),
        by_seat=[_ratio(shares[turns == turn].sum(), (turns == turn).sum()) for turn in seats],
        style={name: _ratio(*sheet.counts[list(pair)]) for name, pair in game.stats.items()},
        shares=shares,
        finished=finished,
        groups=groups,
        replays=sheet.replays,
        table=table,
    )


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
