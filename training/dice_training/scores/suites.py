"""Suites: finding one by its name, its file or an agent's table, and the games that it fixes."""

import hashlib
import json
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dice_envs.errors import advice
from dice_envs.game import Game
from dice_envs.registry import named_game
from dice_envs.runtime.checks import hint
from dice_training.agents.loading import built_in
from dice_training.config.leniency import game_name, tidy_options
from dice_training.games.registry import RECORDS
from dice_training.scores.suite_file import ScenarioSection, SuiteFile, read_suite_file
from dice_training.storage.archive import naming


class Scenario(NamedTuple):
    name: str
    game: Game
    opponents: str | list[str]  # one for all the other seats, or one for each
    games: int


@dataclass(frozen=True)
class Suite:
    name: str  # with its version
    version: int
    description: str
    seed: int
    scenarios: list[Scenario]
    exploiter_game: Game
    exploiter_games: int
    departures: tuple[str, ...] = ("it is not a suite that the package ships",)

    @property
    def is_standard(self) -> bool:
        return not self.departures

    @property
    def is_shipped(self) -> bool:
        return Suite.departures[0] not in self.departures

    @property
    def game(self) -> Game:
        return self.scenarios[0].game

    def seed_of(self, scenario: Scenario) -> int:
        """Each scenario has its own deals, so their results are independent."""
        sequence = np.random.SeedSequence([self.seed, zlib.crc32(scenario.name.encode())])
        return int(sequence.generate_state(1)[0])

    def adjusted(self, games: int | None, seed: int | None, exploiter_games: int | None) -> "Suite":
        suite = replace(
            self,
            scenarios=[each._replace(games=games or each.games) for each in self.scenarios],
            seed=self.seed if seed is None else seed,
            exploiter_games=self.exploiter_games if exploiter_games is None else exploiter_games,
        )
        departures = [*self.departures]
        if any(games not in (None, each.games) for each in self.scenarios):
            departures.append(f"each scenario had {games:,} games, in place of the suite's number")
        if suite.seed != self.seed:
            departures.append(f"the seed was {suite.seed}, not {self.seed}")
        # Leaving the exploiter out gives no figure, so it cannot give a wrong one.
        if (played := suite.exploiter_games) not in (0, self.exploiter_games):
            departures.append(f"the exploiter had {played:,} games, not {self.exploiter_games:,}")
        return replace(suite, departures=tuple(departures))

    def digest(self) -> str:
        """Two suites with one digest have the same scenarios and deals."""
        scenarios = [
            [each.name, each.game.changed_options(), each.opponents, each.games]
            for each in self.scenarios
        ]
        return digest_of([self.game.id, self.seed, scenarios])

    def summary(self) -> dict[str, Any]:
        """As values that JSON can hold."""
        about = {"name": self.name, "version": self.version, "description": self.description}
        about |= {"game": self.game.name, "standard": self.is_standard, "digest": self.digest()}
        return about | {
            "departures": [*self.departures],
            "seed": self.seed,
            "scenarios": [
                {"name": each.name, "options": each.game.option_values()}
                | {"opponents": each.opponents, "games": each.games, "seed": self.seed_of(each)}
                for each in self.scenarios
            ],
            "exploiter": {
                "options": self.exploiter_game.option_values(),
                "games": self.exploiter_games,
            },
        }


def digest_of(values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def game_to_play(table: Game, own: Game | None, given: Mapping[str, Any]) -> Game:
    """A scenario's game, with the sections of the observation that an agent is to get.

    Those are the ones of the agent's `own` game, and the ones that the user has `given`.
    """
    wanted = {**(own.changed_options() if own and own.id == table.id else {}), **given}
    return table.with_options(**{k: v for k, v in wanted.items() if k in table.observation_options})


def widest(game: Game, other: Game) -> Game:
    """Of two games that differ in their `observation_options`, one that shows all that both do."""
    ours, theirs = game.option_values(), other.option_values()
    return game.with_options(**{k: max(ours[k], theirs[k]) for k in game.observation_options})


def shipped_suites() -> dict[str, Suite]:
    """By name, each game's in turn, and the versions of one suite in order."""
    suites = []
    for folder in (record.suites for record in RECORDS.values() if record.suites):
        found = (_resolved(read_suite_file(path)) for path in Path(folder).glob("*.yaml"))
        suites += sorted(found, key=lambda each: (_family(each.name), each.version))
    return {each.name: replace(each, departures=()) for each in suites}


def load_suite(source: str | os.PathLike[str]) -> Suite:
    """A shipped suite, or a YAML file. A name without a version means the newest."""
    shipped = shipped_suites()
    known = shipped | {_family(name): suite for name, suite in shipped.items()}
    if isinstance(source, str) and (name := source.strip().lower()) in known:
        return known[name]
    if not (path := Path(source).expanduser()).is_file():
        raise ValueError(
            f"{source} is not a file or a shipped suite{hint(source, known)}; "
            f"the shipped ones are {', '.join(shipped)}"
        )
    written = read_suite_file(path)
    with naming(path):
        return _resolved(written)


def suite_for(game: Game) -> Suite:
    """The newest suite for this table. A table that has none borrows the nearest's opponents."""
    table = game.without_extra_sections()
    for_one_table = [
        suite
        for suite in reversed(shipped_suites().values())
        if suite.game.id == game.id
        and not any(each.game.differences(suite.game) for each in suite.scenarios)
    ]
    if not for_one_table:
        raise ValueError(
            f"{game.title} has no shipped suite. Write one as a YAML file, and name it with "
            + advice("suite", "--suite")
        )
    for suite in for_one_table:
        if not suite.game.differences(table):
            return suite
    nearest = min(for_one_table, key=lambda each: abs(each.game.num_players - game.num_players))
    scenarios = [s._replace(game=table) for s in nearest.scenarios if isinstance(s.opponents, str)]
    description = f"The opponents of {nearest.name}, at a table that has no suite"
    return Suite(f"{game.name}-custom", 0, description, nearest.seed, scenarios, table, 0)


def check_options(suite: Suite, given: Mapping[str, Any]) -> None:
    """Refuse options that would change a scenario."""
    free = suite.game.observation_options
    for scenario in suite.scenarios:
        values = scenario.game.option_values()
        for key, value in given.items():
            if key not in free and (key not in values or values[key] != value):
                scenario.game.with_options(**{key: value})  # raises for an unknown option
                allowed = f" Only {' and '.join(free)} may be set." if free else ""
                raise ValueError(
                    f"{key}={value!r} would change the scenario {scenario.name!r} of {suite.name}."
                    f"{allowed} Choose another suite{advice('', ' from dice score --list')}, "
                    "or write your own"
                )


def _family(name: str) -> str:
    return name.rpartition("-v")[0]


def _resolved(written: SuiteFile) -> Suite:
    game_type = named_game(game_name(written.game))

    def table(options: Mapping[str, Any]) -> Game:
        return game_type(**tidy_options(game_type, options))

    def scenario(name: str, section: ScenarioSection) -> Scenario:
        options, opponents = written.env | section.env, section.opponents
        if isinstance(opponents, str):
            return Scenario(name, table(options), _tidy(opponents), section.games or written.games)
        game = table({"num_players": len(opponents) + 1} | options)
        if len(opponents) != game.num_players - 1:
            raise ValueError(
                f"with {game.num_players} players, opponents takes one name, or one for each of "
                f"the {game.num_players - 1} other seats, not {len(opponents)}"
            )
        return Scenario(name, game, [*map(_tidy, opponents)], section.games or written.games)

    scenarios = []
    for name, section in written.scenarios.items():
        with naming(f"scenarios.{name}"):
            scenarios.append(scenario(name, section))
    with naming("exploiter.env"):
        changes = written.exploiter.env
        exploited = table(written.env | changes) if changes else scenarios[0].game
    name = f"{written.name.removesuffix(f'-v{written.version}')}-v{written.version}"
    about = name, written.version, written.description
    return Suite(*about, written.seed, scenarios, exploited, written.exploiter.games)


def _tidy(name: str) -> str:
    """A built-in name may come in any letter case, as in a config."""
    is_built_in = name.lower() in built_in() and name not in built_in()
    return name.lower() if is_built_in and not os.path.exists(name) else name
