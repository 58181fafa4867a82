"""What the first process of a run tells the others."""

from typing import NamedTuple

from dice_envs.agents import Agent
from dice_training.config import Config
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.run_folder import RunFolder


class Job(NamedTuple):
    config: Config
    folder: RunFolder
    resume: bool
    processes: int
    start: LearnedAgent | None  # the network of `init_from`, unless the run is under way
    partners: list[tuple[Agent, float]]
    partner_sources: list[str]
