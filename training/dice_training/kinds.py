"""The kinds of network, by the name that configs and checkpoints give them."""

from collections.abc import Callable

from dice_envs.game import Game
from dice_training.by_face.agent import FaceAgent
from dice_training.by_face.lens import FaceLens
from dice_training.lens import Lens
from dice_training.network import LearnedAgent, NetworkAgent

AGENTS: dict[str, Callable[..., LearnedAgent]] = {"plain": NetworkAgent, "by_face": FaceAgent}
LENSES: dict[str, Callable[[Game], Lens]] = {"plain": Lens, "by_face": FaceLens}
