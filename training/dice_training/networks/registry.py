"""The kinds of network, by the name that configs and checkpoints give them."""

from collections.abc import Callable

from dice_envs.game import Game
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.by_face.agent import FaceAgent
from dice_training.networks.by_face.encoder import FaceEncoder
from dice_training.networks.encoder import Encoder
from dice_training.networks.plain.agent import NetworkAgent

AGENTS: dict[str, Callable[..., LearnedAgent]] = {"plain": NetworkAgent, "by_face": FaceAgent}
ENCODERS: dict[str, Callable[[Game], Encoder]] = {"plain": Encoder, "by_face": FaceEncoder}
