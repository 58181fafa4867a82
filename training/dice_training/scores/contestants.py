"""Who is scored: single agents and groups of seeds, and seating each at a suite's tables."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dice_envs.agents import reads_extra_sections
from dice_envs.drawn_players import narrowed
from dice_envs.game import Game
from dice_envs.population import POPULATION
from dice_envs.runtime.checks import is_list
from dice_envs.runtime.imports import is_import_spec
from dice_training.agents.loading import built_in, find_file, load_agent
from dice_training.agents.other_tables import TrainedElsewhereWarning, fit_to_table
from dice_training.agents.shipped import pretrained_files
from dice_training.evaluation.entrants import Entrant, entrant_of, own_game
from dice_training.evaluation.provenance import given_name, origin_of, resolved_name
from dice_training.experiments.compare import compare, runs_below
from dice_training.games.record import PRETRAINED
from dice_training.games.registry import record_of
from dice_training.networks.agent import LearnedAgent
from dice_training.scores.suites import Suite, game_to_play, widest
from dice_training.storage.archive import foreign_format, read_archive, shipped_file
from dice_training.storage.run_folder import RunFolder


class Group(NamedTuple):
    """One row of the results: an agent, or the runs that differ only in their seed."""

    name: str | None  # None for an agent that goes by its own name
    specs: list[Any]
    is_over_seeds: bool = False


class ReadyAgent(NamedTuple):
    """An agent that is ready for one table."""

    game: Game
    entrant: Entrant
    spec: Any
    trained_elsewhere: bool
    trained_against: frozenset[str]


class Contestant:
    """One agent, at each of a suite's tables. Where it cannot play, it has the reason instead."""

    def __init__(
        self,
        spec: Any,
        label: str | None,
        suite: Suite,
        options: Mapping[str, Any],
        allow_pickle: bool,
    ) -> None:
        self.label, own, by_table = label, own_game(spec), dict[str, ReadyAgent | str]()

        def ready_at(table: Game) -> ReadyAgent | str:
            if (key := repr(table)) not in by_table:
                shown = game_to_play(table, own, options)
                try:
                    by_table[key] = make_ready(spec, shown, widest(shown, table), allow_pickle)
                except ValueError as error:
                    by_table[key] = str(error)
            return by_table[key]

        self.by_scenario = [ready_at(scenario.game) for scenario in suite.scenarios]
        self.for_exploiter = ready_at(suite.exploiter_game)
        if (
            first := next((each for each in self.by_scenario if isinstance(each, ReadyAgent)), None)
        ) is None:
            raise ValueError(
                f"{resolved_name(spec)} cannot play {suite.name}: {self.by_scenario[0]}"
            )
        shown = game_to_play(first.game, own, options).changed_options().items()
        self.origin = origin_of(spec, first.game) | {
            "observation_options": {k: v for k, v in shown if k in first.game.observation_options}
        }
        is_named = is_import_spec(spec) and hasattr(first.entrant.player, "name")
        self.name = first.entrant.name if is_named else resolved_name(spec)


def groups_of(agents: Any) -> list[Group]:
    """`agents` is what `score` takes."""
    named: list[tuple[str | None, Any]]
    if isinstance(agents, Mapping):
        named = [(str(name), spec) for name, spec in agents.items()]
    else:
        named = [(None, spec) for spec in (agents if is_list(agents) else [agents])]
    if not named or any(is_list(spec) and not len(spec) for _, spec in named):
        raise ValueError("name at least one agent to score")
    return [group for name, spec in named for group in _groups_in(spec, name, len(named) == 1)]


def make_ready(spec: Any, shown: Game, game: Game, allow_pickle: bool) -> ReadyAgent:
    """The agent plays `game`, and sees of it only the sections that `shown` has."""
    # These read no extra section, so they need not pay for having those taken out.
    blind = [name for name, bot in game.bots.items() if not reads_extra_sections(bot, game)]
    if isinstance(spec, str) and spec in (*blind, *record_of(game).held_out, POPULATION, "expert"):
        shown = game
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", TrainedElsewhereWarning)
        agent = fit_to_table(spec, shown) if isinstance(spec, LearnedAgent) else spec
        entrant = entrant_of(load_agent(agent, shown, allow_pickle=allow_pickle), spec)
    others = [note for note in notes if note.category is not TrainedElsewhereWarning]
    for note in others:
        warnings.warn(note.message, stacklevel=2)
    entrant = entrant._replace(player=narrowed(entrant.player, shown, game))
    return ReadyAgent(game, entrant, spec, len(notes) > len(others), _trained_against(spec, game))


def canonical_name(spec: str) -> str:
    """One name for all the ways to write an opponent."""
    with suppress(ValueError):
        if path := find_file(spec):
            return str(path.resolve())
    return resolved_name(spec)


def _groups_in(spec: Any, name: str | None, is_alone: bool) -> Iterator[Group]:
    if is_list(spec):
        yield Group(name or ", ".join(map(given_name, spec)), list(spec), True)
    elif not _holds_runs(spec):
        yield Group(name, [spec])
    else:
        comparison, folder = compare(runs_below(Path(spec).expanduser())), name or os.fspath(spec)
        for run, reason in comparison.left_out.items():
            warnings.warn(f"left out {run}: {reason}", stacklevel=2)
        for group in comparison.groups:
            label = group.name if is_alone and not name else f"{folder} {group.name}"
            yield Group(label if len(comparison.groups) > 1 else folder, list(group.runs), True)


def _holds_runs(spec: Any) -> bool:
    if not isinstance(spec, str | os.PathLike) or spec in (*built_in(), POPULATION, ""):
        return False
    return (path := Path(spec).expanduser()).is_dir() and not RunFolder(path).is_run()


def _trained_against(spec: Any, game: Game) -> frozenset[str]:
    """The opponents and the teachers in the config that trained a network."""
    path = find_file(spec)
    if isinstance(spec, str) and spec in PRETRAINED:
        files = pretrained_files(game, PRETRAINED[spec])
        path = shipped_file(files[min(files, key=lambda n: abs(n - game.num_players))])
    if path is None or foreign_format(path):
        return frozenset()
    content = read_archive(path, "checkpoint", "strategy")
    is_ppo = "own" not in content.get("training", {}).get("model", {})
    selfplay = (content.get("config") or {}).get("selfplay", {}) if is_ppo else {}
    shares = [*selfplay.get("bots", {}).items(), *selfplay.get("partners", {}).items()]
    names = [name for name, share in [*shares, (POPULATION, selfplay.get("population"))] if share]
    names += filter(None, [selfplay.get("teacher")])
    if teacher := content.get("retired", {}).get("off_path_teacher"):
        names += [teacher, record_of(game).varied_bot]  # The bot played in that teacher's games.
    meant = {"pretrained": f"pretrained-v{selfplay.get('pretrained_version', 0)}"}
    return frozenset(canonical_name(meant.get(name, name)) for name in names)
