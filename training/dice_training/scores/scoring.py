"""Scoring agents on a suite."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from itertools import combinations, compress
from pathlib import Path
from typing import Any

from dice_envs.adapters.wrapped import refuse_wrappers
from dice_envs.game import game_of
from dice_envs.runtime.checks import check_integer, check_seed
from dice_training.config.leniency import tidy_options
from dice_training.evaluation.entrants import check_game_is, find_game
from dice_training.evaluation.matches import MOST_CONCURRENCY
from dice_training.evaluation.provenance import provenance
from dice_training.evaluation.saved_work import SavedWork, report_change, report_found
from dice_training.evaluation.tournament import distinct_names
from dice_training.games.results import Progress
from dice_training.machine import usable_cores
from dice_training.scores.baselines import baselines_of
from dice_training.scores.contestants import Contestant, Group, groups_of
from dice_training.scores.jobs import Job, Planner, run_jobs
from dice_training.scores.results import Outcome, agent_score, score_difference
from dice_training.scores.scores import Scores
from dice_training.scores.suite_file import MOST_GAMES
from dice_training.scores.suites import (
    Suite,
    check_options,
    load_suite,
    suite_for,
)
from dice_training.storage.journal import ScoreFile


def score(
    agents: Any,
    suite: str | os.PathLike[str] | None = None,
    *,
    env: Any = None,
    options: Mapping[str, Any] = {},
    games: int | None = None,
    seed: int | None = None,
    exploiter_games: int | None = None,
    processes: int | None = None,
    concurrency: int = 1,
    save_to: str | os.PathLike[str] | None = None,
    allow_pickle: bool = False,
    progress: Progress | None = None,
) -> Scores:
    """Play agents through a suite's scenarios, all on the same deals, and score them.

    A suite for one table has a scenario for each held-out opponent, and with three or more players
    two mixed ones. Options that have no suite get the unmixed scenarios of the nearest, and no
    exploiter. An agent that cannot play every scenario gets win rates, but no score. A run that was
    trained with `memory` or `history` always gets it, and its opponents do not. Each difference's
    interval holds for its own pair, so about one pair of equal agents in twenty is called
    different.

    A `Player` plays each scenario in one process, as a fresh copy, and `save_to` keeps its games in
    the folder FILE.games. Its exploiter has a tenth as many games as a scenario, and is left out if
    that is under 24. An agent that cannot be pickled plays in one process. On another processor, a
    network's rounding may change a rare game, and all of a trained exploiter's training.

    A suite's file needs `game` and `scenarios`. By default it has the file's `name`, `version` 1,
    `seed` 0, 1,200 `games`, and no `description` or `exploiter`.

    Args:
        agents: An agent, a player, anything that `load_agent` takes, or a folder of runs such as a
            sweep, whose groups are each scored over their seeds. Or a list of those, or a mapping
            from names to those. A list within it is one group, with an agent for each seed.
        suite: A shipped suite's name, or a YAML file. By default, the one for the table of the
            first agent that knows its own.
        env: An environment or a game, whose table chooses the suite in place of an agent's. A
            game's class only says which game it is, for agents that do not know.
        options: Game options. Those that only add to the observation apply in every scenario. Any
            other helps to choose the suite, and is refused if it would change a scenario.
        games: For each scenario, in place of the suite's numbers. The score is then not standard.
        seed: In place of the suite's. The score is then not standard.
        exploiter_games: In place of the suite's number. The score is then not standard, unless
            this is 0, which leaves the exploiter out.
        processes: By default, one for each core. The results do not depend on it.
        concurrency: As for `play_match`, in each process.
        save_to: A file that keeps the work as it is done. The same call goes on from there.
        allow_pickle: As for `load_agent`.
        progress: Is called with the part of the work that is done, from 0 to 1.

    Returns:
        Each agent's score, and the difference within each pair.

    Raises:
        ValueError: Before any game is played, if the suite is unknown or breaks a rule, an agent
            can play none of its scenarios, or an argument has a bad value.
        AgentError: If an agent or a player raises, or answers with anything but legal moves.
    """
    processes = check_integer("processes", usable_cores() if processes is None else processes, 1)
    concurrency = check_integer("concurrency", concurrency, 1, MOST_CONCURRENCY)
    if games is not None:
        games = check_integer("games", games, 1, MOST_GAMES)
    if exploiter_games is not None:
        exploiter_games = check_integer("exploiter_games", exploiter_games, 0, MOST_GAMES)
    groups = groups_of(agents)
    chosen, options = _choose_suite(groups, suite, env, options)
    chosen = chosen.adjusted(games, check_seed(seed), exploiter_games)
    members = [
        [Contestant(spec, g.name, chosen, options, allow_pickle) for spec in g.specs]
        for g in groups
    ]
    everyone = [contestant for group in members for contestant in group]

    file = None if save_to is None else Path(save_to)
    folder = file and file.with_name(f"{file.name}.games")
    with Planner(chosen, concurrency, folder, allow_pickle) as planner:
        matches = {each: planner.matches(each) for each in everyone}
        exploiters = {each: job for each in everyone if (job := planner.exploiter(each))}
        # The long jobs go first, so that no core is left alone with one at the end.
        jobs: list[Job] = [*exploiters.values()]
        jobs += (job for scenarios in matches.values() for parts in scenarios for job in parts)
        results = _results_of(jobs, processes, file, progress or (lambda _: None))

    def outcome(each: Contestant) -> Outcome:
        parts = [[results[job.keys.key] for job in scenario] for scenario in matches[each]]
        exploiter = results[exploiters[each].keys.key] if each in exploiters else None
        return Outcome(each.name, each.by_scenario, parts, exploiter)

    outcomes = [[*map(outcome, group)] for group in members]
    names = [group.name or runs[0].name for group, runs in zip(groups, outcomes, strict=True)]
    scores = [
        agent_score(chosen, name, runs, group.is_over_seeds)
        for name, runs, group in zip(distinct_names(names), outcomes, groups, strict=True)
    ]
    differences = [
        score_difference(chosen, (scores[a], scores[b]), outcomes[a], outcomes[b])
        for a, b in combinations([n for n, each in enumerate(scores) if each.score is not None], 2)
    ]
    origins = provenance(chosen.game, [each.origin for each in everyone])
    return Scores(chosen.summary(), origins, scores, differences, baselines_of(chosen))


def _choose_suite(
    groups: Sequence[Group], name: Any, env: Any, options: Mapping[str, Any]
) -> tuple[Suite, dict[str, Any]]:
    """The suite, and all the options that were given, once they are known to fit it."""
    table, game_type = None, env
    if env is not None and not isinstance(env, type):
        refuse_wrappers(env, "a suite is played in the game's own rules")
        table = game_of(env)
        options, game_type = {**table.changed_options(), **options}, type(table)
    if name is None:
        specs = [spec for group in groups for spec in group.specs]
        table = table or find_game(specs, game_type)
        suite = suite_for(table.with_options(**tidy_options(type(table), options)))
    else:
        suite = load_suite(name)
        check_game_is(suite.game, game_type, suite.name)
    options = tidy_options(type(suite.game), options)
    check_options(suite, options)
    return suite, options


def _results_of(
    jobs: Sequence[Job], processes: int, path: Path | None, progress: Progress
) -> dict[str, Any]:
    """By key. The jobs that the file holds already are not run again."""
    with ScoreFile.open(path) if path else nullcontext() as file:
        results = _saved_results(jobs, file) if file else {}
        waiting = [job for job in jobs if job.keys.key not in results]
        whole = sum(job.weight for job in jobs)
        weights = {job.keys.key: job.weight / whole for job in waiting}
        left = dict(weights)

        def report(job: Job, done: float) -> None:
            key = job.keys.key
            left[key] = min(left[key], weights[key] * (1 - done))
            progress(max(0.0, 1 - sum(left.values())))

        with closing(run_jobs(waiting, processes, report)) as ended:
            for job, result in ended:
                results[job.keys.key] = result
                if file:
                    file.add(job.keys.name, result)
                report(job, 1.0)
        return results


def _saved_results(jobs: Sequence[Job], file: ScoreFile) -> dict[str, Any]:
    """By key, the results that count for these jobs."""
    pieces, found = [SavedWork(file, job.keys.name, job.lineup) for job in jobs], {}
    pairings = {job.keys.pairing for job in jobs}
    for job, saved in zip(jobs, pieces, strict=True):
        result, counts = saved.find(file.find)
        if saved.found_by_name and (job.keys.twin in pairings or file.has(job.keys.twin)):
            raise ValueError(
                f"{file.path} is from an earlier release, and cannot tell apart the agents that "
                f"are named {job.lineup[0].name!r}; save to another file"
            )
        if counts:
            found[job.keys.key] = result
    for job in compress(jobs, (each.found_by_name for each in pieces)):
        file.add(job.keys.name, found[job.keys.key])  # From now on, it belongs to this agent.
    for name in {job.lineup[0].name for job in compress(jobs, (e.has_changed for e in pieces))}:
        report_change(name, file.path)
    report_found(pieces, len(jobs), "parts of this score", file.path)
    return found
