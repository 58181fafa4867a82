"""The kinds of network that play only this game."""

from dice_training.games.bluffers.networks.by_face.encoder import FaceEncoder
from dice_training.games.bluffers.training.off_path import OffPathDistillation
from dice_training.networks.kinds import FINE_TUNING, NetworkKind

BY_FACE = NetworkKind(
    FaceEncoder,
    "games.bluffers.networks.by_face.agent:FaceAgent",
    "games.bluffers.networks.by_face.network:FaceNetwork",
    {"optimizer": "soap", "learning_rate": 3e-3, "ent_coef": 0.03, **FINE_TUNING},
    OffPathDistillation,
)
