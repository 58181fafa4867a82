"""What the first process of a run tells the others."""

from typing import Any, NamedTuple

from dice_training.config import Config
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.run_folder import RunFolder


class Job(NamedTuple):
    config: Config
    folder: RunFolder
    resume: bool
    processes: int
    start: LearnedAgent | None  # the network of `init_from`, unless the run is under way
    partner_sources: list[str]
    # Loaded agents, since another machine may lack their files. What a user's factory makes may
    # not pickle, so each process calls that by itself, and here it is still a name.
    partners: list[Any]
    judges: list[Any]
