"""The pieces of work in a score. How it is cut up never depends on the number of processes."""

import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
from threadpoolctl import threadpool_limits

from dice_envs.adapters.lineups import load_lineup
from dice_envs.agents import Narrowed
from dice_envs.drawn_players import NarrowedPlayer
from dice_envs.game import Game
from dice_envs.players import Player, spawned
from dice_envs.runtime.checks import is_list
from dice_training.agents.loading import built_in, load_agent
from dice_training.agents.other_tables import TrainedElsewhereWarning
from dice_training.evaluation.deals import remembers
from dice_training.evaluation.entrants import Entrant, refuse_to_split
from dice_training.evaluation.exploitability import exploitability, is_exact, policies_of
from dice_training.evaluation.identity import Evidence, evidence_of, identified
from dice_training.evaluation.matches import play_matches
from dice_training.evaluation.saved_work import fingerprints
from dice_training.games.registry import record_of
from dice_training.games.results import Progress
from dice_training.scores.contestants import Contestant, ReadyAgent, make_ready
from dice_training.scores.suites import Scenario, Suite, digest_of
from dice_training.storage.archive import naming
from dice_training.storage.journal import WorkName
from dice_training.workers import in_pool

GAMES_IN_A_BATCH, GAMES_IN_TURN = 600, 60  # in one job, among agents and with a player
# A player's moves may be slow or paid for, so its exploiter has a tenth of a scenario's games.
PLAYERS_PART, FEWEST_GAMES = 10, 24
EXPLOITER_WEIGHT = 3.0  # in the progress, where a scenario has 1


class Keys(NamedTuple):
    """Under which a job's result is saved."""

    key: str
    pairing: str  # as in `WorkName`
    twin: str  # the pairing of a second agent in one score that those do not tell from the first

    @property
    def name(self) -> WorkName:
        return WorkName(self.key, self.pairing)

    def of_part(self, games: range) -> "Keys":
        return Keys(*(f"{each} {games.start}-{games.stop}" for each in self))


class MatchJob(NamedTuple):
    """Some consecutive games of a scenario."""

    keys: Keys
    weight: float
    game: Game
    lineup: list[Entrant]
    seed: int
    numbers: range
    concurrency: int
    save_to: Path | None

    def run(self, progress: Progress) -> dict[str, Any]:
        played = 0

        def on_games(games: int) -> None:
            nonlocal played
            played += games
            progress(played / len(self.numbers))

        (match,) = play_matches(
            self.game,
            [_unpacked(self.lineup, self.game)],
            len(self.numbers),
            self.seed,
            progress=on_games,
            concurrency=self.concurrency,
            save_to=self.save_to,
            first=self.numbers.start,
        )
        counts = {key: getattr(match.table[0], key) for key in ("moves", "fallback_moves")}
        counts |= {"invalid_replies": match.invalid_replies, "unfinished": match.unfinished}
        return counts | {"shares": match.shares.tolist()}


class ExploiterJob(NamedTuple):
    keys: Keys
    weight: float
    game: Game
    lineup: list[Entrant]  # the agent alone
    seed: int
    games: int

    def run(self, progress: Progress) -> dict[str, Any]:
        agent: Any = _unpacked(self.lineup, self.game)[0].player
        policies = policies_of(self.game, agent)
        is_large = policies and not is_exact(self.game, policies[0])
        is_searched = is_large and record_of(self.game).counted_search
        method = "search" if is_searched else "auto"
        found = exploitability(
            self.game, agent, games=self.games, method=method, seed=self.seed, progress=progress
        )
        rate = found.best_response_win_rate
        interval = list(found.details.get("interval", (rate, rate)))  # an exact figure has none
        figures = {"win_rate": rate, "interval": interval, "games": found.details.get("games", 0)}
        return figures | {"method": found.method, "exploitability": found.exploitability}


Job = MatchJob | ExploiterJob


class Planner(ExitStack):
    """Makes a suite's jobs. A player's games are saved in `games_folder`, if there is one.

    Use it as a context, inside which the jobs run.
    """

    def __init__(
        self, suite: Suite, concurrency: int, games_folder: Path | None, allow_pickle: bool
    ) -> None:
        super().__init__()
        self._suite, self._concurrency, self._folder = suite, concurrency, games_folder
        self._allow_pickle = allow_pickle
        self._opponents: dict[tuple[str, str, str], ReadyAgent] = {}
        self._evidence: dict[int, Evidence] = {}
        self._keys: set[str] = set()

    def matches(self, contestant: Contestant) -> list[list[MatchJob]]:
        """For each scenario, its jobs in order. One that the agent cannot play has none."""
        return [
            list(self._parts(contestant, scenario, ready)) if isinstance(ready, ReadyAgent) else []
            for scenario, ready in zip(self._suite.scenarios, contestant.by_scenario, strict=True)
        ]

    def exploiter(self, contestant: Contestant) -> ExploiterJob | None:
        ready, games, seed = (
            contestant.for_exploiter,
            self._suite.exploiter_games,
            self._suite.seed,
        )
        if not games or not isinstance(ready, ReadyAgent):
            return None
        player = ready.entrant.player
        if isinstance(player, Player) and not policies_of(ready.game, player):
            games = min(games, min(each.games for each in self._suite.scenarios) // PLAYERS_PART)
            if games < FEWEST_GAMES:
                return None
        keys = self._keys_of(contestant, [ready], ["exploiter", version("dice-envs"), seed, games])
        return ExploiterJob(keys, EXPLOITER_WEIGHT, ready.game, [self._packed(ready)], seed, games)

    def _parts(
        self, contestant: Contestant, scenario: Scenario, ready: ReadyAgent
    ) -> Iterator[MatchJob]:
        seed, game, is_mixed = (
            self._suite.seed_of(scenario),
            ready.game,
            is_list(scenario.opponents),
        )
        load = partial(self._opponent, shown=scenario.game, game=game)
        with naming(f"the scenario {scenario.name!r} of {self._suite.name}"):
            at_table = [ready, *load_lineup(scenario.opponents, game, load)]
        refuse_to_split((each.entrant for each in at_table), self._concurrency)
        agent, *others = map(self._packed, at_table)
        lineup = [agent, *(each._replace(draws_alone=is_mixed) for each in others)]
        players = [each.entrant.player for each in at_table]
        keys, save_to = self._keys_of(contestant, at_table, [seed, is_mixed]), None
        # A player's moves may be slow or paid for, so each of its games is saved as it ends.
        if isinstance(players[0], Player) or remembers(players):
            size, save_to = scenario.games, self._games_file(keys)
        else:
            has_player = any(isinstance(each, Player) for each in players)
            size = GAMES_IN_TURN if has_player else GAMES_IN_A_BATCH
            size -= size % game.num_players
        for first in range(0, scenario.games, size):
            numbers = range(first, min(first + size, scenario.games))
            about = keys.of_part(numbers), len(numbers) / scenario.games
            yield MatchJob(*about, game, lineup, seed, numbers, self._concurrency, save_to)

    def _opponent(self, name: str, shown: Game, game: Game) -> ReadyAgent:
        if (key := (name, repr(shown), repr(game))) not in self._opponents:
            self._opponents[key] = make_ready(name, shown, game, self._allow_pickle)
        return self._opponents[key]

    def _packed(self, ready: ReadyAgent) -> Entrant:
        """A built-in agent travels to its job by name, as `expert` may be too large to copy."""
        entrant, player = ready.entrant, ready.entrant.player
        if self._folder and id(player) not in self._evidence:
            self._evidence |= self.enter_context(identified([player], ready.game))
        entrant = entrant._replace(evidence=self._evidence.get(id(player)))
        is_built_in = isinstance(ready.spec, str) and ready.spec in built_in()
        is_narrowed = isinstance(player, Narrowed | NarrowedPlayer) and ready.spec != "expert"
        return entrant._replace(player=ready.spec) if is_built_in and not is_narrowed else entrant

    def _keys_of(
        self, contestant: Contestant, at_table: Sequence[ReadyAgent], work: list[Any]
    ) -> Keys:
        """Two agents of one score never share a key, even if they cannot be told apart."""
        game = at_table[0].game
        players = fingerprints([each.entrant for each in at_table], game)
        agent = [contestant.origin.get(key) for key in ("name", "network", "sha256")]
        pairing = [game.id, game.changed_options(), agent, players, work]
        found = [each.evidence for each in map(self._packed, at_table) if each.evidence]
        proof = [each.digest for each in (evidence_of(game, game), *found)]
        # What a label tells apart may be hidden from the evidence, such as in a file.
        label = contestant.label if found and found[0].has_own_code else None
        key = self._unused([*pairing, proof, label])
        return Keys(key, self._unused(pairing), digest_of([*pairing, 1]))

    def _unused(self, identity: list[Any]) -> str:
        candidates = (digest_of([*identity, repeat]) for repeat in count())
        self._keys.add(key := next(each for each in candidates if each not in self._keys))
        return key

    def _games_file(self, keys: Keys) -> Path | None:
        if self._folder is None:
            return None
        own, older, twins = (self._folder / f"{each}.jsonl" for each in keys)
        return older if older.exists() and not twins.exists() else own


def _unpacked(lineup: Sequence[Entrant], game: Game) -> list[Entrant]:
    """Each job gets its own copy of a player that remembers, as it would in another process."""

    def ready(player: Any) -> Any:
        if isinstance(player, str):
            return load_agent(player, game)
        return spawned(player) if remembers([player]) else player

    keys = [each.player if isinstance(each.player, str) else id(each.player) for each in lineup]
    with warnings.catch_warnings(action="ignore", category=TrainedElsewhereWarning):
        players = {
            k: ready(each.player) for k, each in dict(zip(keys, lineup, strict=True)).items()
        }
    return [each._replace(player=players[key]) for key, each in zip(keys, lineup, strict=True)]


def run_jobs(
    jobs: Sequence[Job], processes: int, report: Callable[[Job, float], object]
) -> Generator[tuple[Job, Any], None, None]:
    """Yield each job with its result as it ends. Closing the generator stops the workers."""
    if min(processes, len(jobs)) > 1 and _can_travel(jobs):
        yield from in_pool(jobs, min(processes, len(jobs)), report)
        return
    with threadpool_limits(1, "blas"):  # as in a worker, so that sums round alike
        for job in jobs:
            yield job, job.run(partial(report, job))


def _can_travel(jobs: Sequence[Job]) -> bool:
    """A user's agent may hold a lock or a connection, which no other process can have."""
    for entrant in {id(each.player): each for job in jobs for each in job.lineup}.values():
        try:
            cloudpickle.dumps(entrant.player)
        except Exception as error:
            note = f"{entrant.name} cannot be pickled ({error}), so one process plays all the games"
            warnings.warn(note, stacklevel=2)
            return False
    return True
