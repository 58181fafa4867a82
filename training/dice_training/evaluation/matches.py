"""One agent against a table of others, with the seats in rotation."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from pettingzoo import AECEnv

from dice_envs.adapters.wrapped import refuse_wrappers, wrappers_of
from dice_envs.agents import Agent
from dice_envs.errors import AgentError
from dice_envs.game import Game, game_of
from dice_envs.players import Player
from dice_envs.population import Population
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.checks import check_integer, check_seed
from dice_training.document import Table
from dice_training.evaluation.batched import play_batched
from dice_training.evaluation.deals import deal, match_seed, remembers
from dice_training.evaluation.entrants import (
    Entrant,
    Spec,
    draw_places,
    entrant_of,
    load_entrant,
    opponents_of,
    refuse_to_split,
)
from dice_training.evaluation.in_turn import play_in_turn
from dice_training.evaluation.saved_work import saving_matches
from dice_training.evaluation.scoresheet import Scoresheet, shares_of
from dice_training.intervals import win_interval
from dice_training.storage.replays import Replay
from dice_training.wording import percent, percent_range

MOST_GAMES = 10**8
MOST_CONCURRENCY = 256


@dataclass(frozen=True)
class Share:
    """How one of the players at a match's table fared.

    Attributes:
        agent: Its name, followed by "(mostly fallback moves)" if over half of its moves were.
        win_rate: Its mean share of the win.
        interval: The 95% interval of that.
        invalid_replies: How many of its model's replies were refused.
        moves: How many moves it made.
        fallback_moves: How many of those were made for its model, which gave none.
        fallback_share: The share of its moves that were fallback moves.
    """

    agent: str
    win_rate: float
    interval: tuple[float, float]
    invalid_replies: int
    moves: int = 0
    fallback_moves: int = 0
    fallback_share: float = 0.0


@dataclass(frozen=True)
class MatchResult:
    """An agent's results in a match.

    An interval is Wilson's, or Clopper and Pearson's with under 30 wins or losses. Games with the
    same rolls are not independent, so it uses an effective sample size, from the variance between
    the sets of rolls.

    A command's JSON adds `complete`, which says whether all its matches finished, and `provenance`.
    That has the `package`, its `version`, the `game`, its `game_version`, and the `agents`. Each of
    those has its resolved `name`, the `network` that it builds on or its `file`, `sha256` and
    `steps`, and in a score its `observation_options`. In CSV, a name that starts like a formula
    gets a leading apostrophe.

    Attributes:
        agent: Its name, as in its `Share`.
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
        fallback_share: The share of the agent's moves that were made for a model that gave none.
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
    fallback_share: float = 0.0

    def summary(self) -> dict[str, Any]:
        """The figures, as values that JSON can hold."""
        figures = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return figures | {"table": [asdict(share) for share in self.table]}

    def __str__(self) -> str:
        return "{}\n{}".format(*self._shown())

    def _repr_html_(self) -> str:
        caption, table = self._shown()
        return table.html(caption)

    def _shown(self) -> tuple[str, Table]:
        caption = f"{self.games:,} games, {self.unfinished:,} unfinished"
        return caption, Table(["agent", *SHARE_COLUMNS], [*map(share_cells, self.table)])


SHARE_COLUMNS = ("win rate", "95% interval", "invalid replies", "fallback moves")


def share_cells(share: Share) -> list[object]:
    """A player's name, and its cells under `SHARE_COLUMNS`."""
    rates = percent(share.win_rate), percent_range(share.interval)
    return [share.agent, *rates, share.invalid_replies, percent(share.fallback_share)]


def fallback_share(shares: Iterable[Share]) -> float:
    """The share of fallback moves over several seats or matches."""
    counts = [(each.fallback_moves, each.moves) for each in shares]
    return sum(fallbacks for fallbacks, _ in counts) / max(1, sum(moves for _, moves in counts))


def result_name(name: str, fallback_share: float) -> str:
    """A win rate must not pass for a model's own when the model seldom chose the moves."""
    return f"{name} (mostly fallback moves)" if fallback_share > 0.5 else name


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
    rotate all the same, but every game has new rolls. Games with the same rolls also have the same
    draws of a mixture or a population. A longer match with the same seed begins with these games.
    A mixture may sit on either side, and results and replays carry its name, not the drawn entry's.

    The lines of `save_to` are in the order that the games ended. Each has a key "match", with the
    match's `id`, the game's `number` from 0, and the `invalid_replies` and `fallback_moves` by
    seat. A line counts only for players with the same code and values. Lines from `save_replays`
    and from releases up to 0.2.0 hold no evidence of those. They count if their game, rolls and
    names fit, until another player of that name has added to the match. A `Bot` of your own plays
    them again instead, and a line without the key never counts for a network or a mixture. The
    games of other matches stay in the file. A last line that a crash has cut short is removed, with
    its transcript, and a damaged game is played again. Only one match at a time can save to a file,
    and the lock is .NAME.lock beside it.

    A match may resume with another `concurrency`, and logs how many saved games it found. A player
    that remembers gets `reset` and `observe` for each saved game, but its `act` is not called. If
    that leaves it in another state than the saved games did, the match is refused.

    A player's values are its attributes, closures and globals, a network's weights, and a
    `ChatClient`'s address, model and parameters. Random generators, locks, keys, and counts or logs
    that the code only adds to may differ. A method `fingerprint(game)` stands in for all the
    attributes, and an agent that holds something unreadable needs one. Code is compared as Python
    compiled it, so it differs under another minor version of Python.

    Games are played through PettingZoo wrappers one at a time, unless those change the action
    space. Agents get the wrapper's observations and players its `view`, so a wrapper that hides
    something must override both. Changing the rewards does not change the winner. A game that a
    wrapper ends early is unfinished, and one that it sets up cannot be recorded.

    Args:
        env: An environment, a batch or a game. Games are played through PettingZoo wrappers.
        agent: An agent, a player, or anything that `load_agent` takes.
        opponent: Likewise, for all the other seats, which share each draw of a mixture. Or a list,
            with one for each seat after the agent's, in which each seat has its own draw.
        games: How many.
        seed: Fixes the rolls and the agents' draws. Each game has its own random numbers for both.
        record: Keep the games as replays.
        progress: Is called with the number of games that have just ended.
        concurrency: How many games are in flight at once, with players or wrappers. Agents alone
            always play thousands at once. A player that remembers must be `splittable`.
        save_to: A replay file, to which each game is added as it ends. The games of this match
            that it holds already are counted, and are not played again.

    Raises:
        ValueError: If an agent does not fit the game, an argument has a bad value, a wrapper
            cannot be honoured, or another match is saving to the file.
        AgentError: If an agent or a player raises, or answers with anything but legal moves. The
            games that were over are saved, and if recorded are its `replays`.
    """
    player = load_entrant(agent, env, may_be_drawn=True)
    entrants = [entrant_of(player, agent), *opponents_of(opponent, env)]
    (result,) = play_matches(
        env,
        [entrants],
        games,
        seed,
        record=record,
        progress=progress,
        concurrency=concurrency,
        save_to=save_to,
    )
    return result


def play_matches(
    env: Any,
    lineups: Sequence[Sequence[Entrant]],
    games: int,
    seed: int,
    *,
    record: bool = False,
    progress: Callable[[int], object] | None = None,
    concurrency: int = 1,
    save_to: str | os.PathLike[str] | None = None,
    first: int = 0,
) -> Iterator[MatchResult]:
    """Check all the matches, and then yield each as it ends. A lineup has an entrant by place.

    To play a later part of each match, give the number of its `first` game, which begins a round
    of the seats.
    """
    game, wrapped = game_of(env), _wrapped(env)
    games = check_integer("games", games, 1, MOST_GAMES)
    concurrency = min(games, check_integer("concurrency", concurrency, 1, MOST_CONCURRENCY))
    if (root_seed := check_seed(seed)) is None:
        root_seed = int(np.random.default_rng().integers(2**63))
    refuse_to_split((each for lineup in lineups for each in lineup), concurrency)
    numbers = range(first, first + games)
    everyone = [each for lineup in lineups for each in lineup]
    saving = None if save_to is None else saving_matches(Path(save_to), game, wrapped, everyone)
    with saving or nullcontext() as matches:
        for number, lineup in enumerate(lineups):
            players, names = [each.player for each in lineup], [each.name for each in lineup]
            seed = match_seed(root_seed, number, players)
            saved = matches.next_match(lineup, seed, games) if matches else None
            sheet = Scoresheet(game, names, record, saved, progress)
            deals = partial(deal, numbers, draw_places(lineup), seed, paired=not remembers(players))
            try:
                if wrapped is None and not any(isinstance(each, Player) for each in players):
                    play_batched(
                        game, cast(list[Agent | Population], players), deals(), seed, sheet
                    )
                else:
                    play_in_turn(game, wrapped, players, deals, seed, sheet, concurrency)
            except AgentError as error:
                error.replays = sheet.replays
                raise
            if saved:
                saved.report(games)
            yield _result(game, sheet)


def _wrapped(env: Any) -> Any:
    """The environment if its games must be played in it, and otherwise None."""
    if not isinstance(env, AECEnv):
        refuse_wrappers(env, "a match plays every seat, so it takes PettingZoo's wrappers only")
    return env if wrappers_of(env) else None


def _result(game: Game, sheet: Scoresheet) -> MatchResult:
    names, (won, finished, turns) = sheet.names, sheet.totals()
    groups, seats = np.arange(len(won)) // game.num_players, range(game.num_players)

    def share(place: int) -> Share:
        moves, invalid_replies, fallbacks = sheet.tallies[:, place].tolist()
        shares, part = shares_of(won, place), fallbacks / max(1, moves)
        rates = float(shares.mean()), win_interval(shares, groups)
        name = result_name(names[place], part)
        return Share(name, *rates, invalid_replies, moves, fallbacks, part)

    table, shares = tuple(map(share, seats)), shares_of(won, 0)
    if len(set(names[1:])) == 1:
        opponent = result_name(names[1], fallback_share(table[1:]))
    else:
        opponent = ", ".join(each.agent for each in table[1:])
    return MatchResult(
        agent=table[0].agent,
        opponent=opponent,
        win_rate=table[0].win_rate,
        interval=table[0].interval,
        invalid_replies=table[0].invalid_replies,
        fallback_share=table[0].fallback_share,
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
