"""All that is checked and loaded before a run starts, and that its first process tells the rest."""

import warnings
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dice_envs.runtime.imports import is_import_spec
from dice_training.agents.loading import built_in, find_file
from dice_training.config import Config, make_config
from dice_training.config.changes import describe_changes, given_values
from dice_training.config.limits import check_fits_in_memory, check_processes
from dice_training.games.networks import kind_of, new_network
from dice_training.migrations import warn_of_retired
from dice_training.networks.agent import LearnedAgent
from dice_training.runs.algorithm import CheckedAlgorithm, algorithm_of, is_our_ppo
from dice_training.runs.claim import as_begun, check_existing
from dice_training.runs.processes import check_main_guard, count_processes, launch, most_processes
from dice_training.selfplay.partners import load_judge, load_partner, load_partners, load_start
from dice_training.selfplay.teachers import Teacher
from dice_training.storage.archive import read_archive
from dice_training.storage.files import write_atomically
from dice_training.storage.run_folder import RunFolder


class Plan(NamedTuple):
    config: Config
    folder: RunFolder
    resume: bool
    processes: int
    start: LearnedAgent | None  # the network of `init_from`, unless the run is under way
    partner_sources: dict[str, str]  # by name, where each was loaded from
    # Loaded agents, since another machine may lack their files. What a user's factory makes may
    # not pickle, so each process calls that by itself, and here it is still a name.
    partners: list[Any]
    judges: list[Any]
    had_callbacks: bool  # whose changes to the model the checkpoint holds


def plan_run(config: Config, folder: RunFolder, resume: bool, has_callbacks: bool) -> Plan:
    is_ppo, start, before, retired = is_our_ppo(algorithm_of(config)), None, None, config._retired
    sources, state = {name: name for name in config.selfplay.partners}, dict[str, Any]()
    if has_callbacks and not is_ppo:
        raise ValueError(f"{config.algorithm} takes no callbacks; use on_evaluation")
    if resume and folder.latest.exists():
        content = read_archive(folder.latest, "checkpoint")
        (config, before), retired = as_begun(config, folder, content), content.get("retired", {})
        state = content.get("training", {}).get("model", {})
        listed = [*retired.get("partners", ()), *sources]
        sources = {name: _find_partner(folder, name, listed) for name in sources}
    else:
        config, start = load_start(config)
        if not is_ppo:
            _warn_of_ppos_keys(config)
    check_existing(folder, config, resume)  # which is done again under the folder's lock
    warn_of_retired(retired)
    processes = count_processes(config, before, has_callbacks, is_ppo)
    if is_ppo:
        check_fits_in_memory(config)
        check_processes(config, processes)
    if processes > launch().size:
        check_main_guard(config)
    if is_ppo and (processes, config.processes, most_processes(config)) != (1, "auto", 1):
        config = config.model_copy(update={"processes": processes})  # the weights depend on it
    partners = [n if is_import_spec(n) else load_partner(n, s, config) for n, s in sources.items()]
    judges = [n if is_import_spec(n) else load_judge(n, config) for n in config.evaluation.against]
    attributes = [part for each in state.get("attributes", ()) for part in each.values()]
    had_callbacks = any([state.get("overrides"), *attributes])
    return Plan(config, folder, resume, processes, start, sources, partners, judges, had_callbacks)


def check_own_code(config: Config) -> None:
    """Refuse an algorithm or a network of the user's that cannot be used."""
    if is_our_ppo(algorithm := algorithm_of(config)):
        if is_import_spec(config.ppo.network):
            new_network(config.architecture()).prepare_to_train()
    elif algorithm:
        CheckedAlgorithm(algorithm, config)


def check_named_agents(config: Config) -> Config:
    """Raise if a new run could not load what its config names. Returns the config it would have."""
    check_own_code(config)
    config, _ = load_start(config)
    load_partners(config)
    for name in config.evaluation.against:
        load_judge(name, config)
    if config.selfplay.teacher:
        encoder = kind_of(config.ppo.network).encoder(config.make_game())
        Teacher(config, encoder, 1, np.random.default_rng(0))
    return config


def _warn_of_ppos_keys(config: Config) -> None:
    usual = make_config(given_values(config) | {"ppo": {}, "selfplay": {}})
    if changes := describe_changes(*(each.model_dump() for each in (usual, config))):
        key, note = changes.split()[0], f"only if {config.algorithm} reads them from the config"
        warnings.warn(f"our PPO's keys, such as {key}, have an effect {note}", stacklevel=4)


def _find_partner(folder: RunFolder, name: str, listed: Sequence[str]) -> str:
    """Where a resumed run loads a partner from. `listed` are all those that it began with.

    A run of 0.2.0 numbered its copies. An earlier one has none, but was likely started from a
    folder above it.
    """
    stems = _stem(name), str(listed.index(name))
    copies = [path for stem in stems for path in folder.partners.glob("*") if path.stem == stem]
    nearby = [base / name for base in (Path(), *folder.path.resolve().parents)]
    found = (str(path) for path in copies + nearby if name not in built_in() and find_file(path))
    return next(found, name)


def copy_partners(folder: RunFolder, sources: dict[str, str]) -> None:
    """A run keeps each partner's file, so it resumes from anywhere against the same ones."""
    for name, source in sources.items():
        if (file := find_file(source)) and file.stem != _stem(name):
            write_atomically(folder.partners / f"{_stem(name)}{file.suffix}", file.read_bytes())


def _stem(name: str) -> str:
    return f"{zlib.crc32(name.encode()):08x}"
