"""Playing a zip that stock `MaskablePPO` or `PPO` saved.

Such a zip holds pickles. A plain `MlpPolicy` can be rebuilt without them, from its JSON and from
tensors that torch reads in its restricted, weights-only mode.
"""

import io
import json
import pickle
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch

from dice_envs.agents import Agent, Bot, as_agent
from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats
from dice_training.networks.plain.agent import NetworkAgent
from dice_training.storage.archive import GAME_KEY, described_game, reading

LARGEST_MEMBER = 2**30
_SB3_MODULES = ("stable_baselines3.common.policies", "sb3_contrib.common.maskable.policies")
_HARMLESS_SETTINGS = {
    *(":type:", ":serialized:", "net_arch", "activation_fn", "ortho_init", "normalize_images"),
    *("optimizer_class", "optimizer_kwargs", "share_features_extractor"),
}
_ACTIVATION = re.compile(r"<class 'torch\.nn\.modules\.activation\.(ReLU|Tanh)'>")
_PLAIN_TENSOR = re.compile(
    r"(mlp_extractor\.(policy|value)_net\.\d+|action_net|value_net)\.(weight|bias)"
)


def load_sb3_zip(path: Path, game: Game, allow_pickle: bool) -> Agent:
    """An unmasked policy's probabilities are renormalised over the legal actions."""
    with reading(path):
        data, weights = _read_members(path)
        made_for = _noted_game(data) or game
        agent = _plain_network(data, weights, made_for, str(path))
        if agent is None and not allow_pickle:
            raise ValueError(
                "only a stock MlpPolicy with ReLU or Tanh can be read without running the pickled "
                "code in the file. If you trust it, pass --allow-pickle (allow_pickle=True)"
            )
        return as_agent(agent or _UnpickledAgent(path, made_for), game)


def exported_game(path: Path) -> Game | None:
    """The game that `dice export` noted in a zip. A user's own zip has none."""
    with reading(path):
        return _noted_game(_read_members(path)[0])


def _noted_game(data: Any) -> Game | None:
    return described_game(data[GAME_KEY]) if GAME_KEY in data else None


def _read_members(path: Path) -> tuple[Any, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.file_size > LARGEST_MEMBER for member in archive.infolist()):
                raise ValueError("it unpacks to more than 1 GiB")
            return json.loads(archive.read("data")), archive.read("policy.pth")
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError) as error:
        raise ValueError(f"it is cut short, or not a Stable-Baselines3 zip ({error})") from error


def _plain_network(data: Any, weights: bytes, game: Game, name: str) -> NetworkAgent | None:
    settings = data.get("policy_kwargs", {})
    activation = _ACTIVATION.fullmatch(
        settings.get("activation_fn", "<class 'torch.nn.modules.activation.Tanh'>")
    )
    is_sb3 = data["policy_class"].get("__module__") in _SB3_MODULES
    if not (activation and is_sb3 and settings.keys() <= _HARMLESS_SETTINGS):
        return None
    try:
        tensors = torch.load(io.BytesIO(weights), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        return None
    if not all(map(_PLAIN_TENSOR.fullmatch, tensors)):
        return None

    def layers(hidden: str, head: str) -> list[tuple[Floats, ...]]:
        names = [
            key.removesuffix(".bias")
            for key in tensors
            if re.fullmatch(rf".*\.{hidden}\..*bias", key)
        ]
        return [
            tuple(tensors[f"{layer}.{part}"].float().numpy() for part in ("weight", "bias"))
            for layer in (*names, head)
        ]

    actor, critic = layers("policy_net", "action_net"), layers("value_net", "value_net")
    return NetworkAgent(game, actor, critic, name, activation[1].lower())


class _UnpickledAgent(Bot):
    def __init__(self, path: Path, game: Game) -> None:
        from stable_baselines3.common.save_util import load_from_zip_file

        super().__init__(game)
        self.name = str(path)
        data: Any
        data, parameters, _ = load_from_zip_file(path, device="cpu")
        spaces = data["observation_space"], data["action_space"]
        if (spaces[0].shape, spaces[1].n) != ((game.observation_size,), game.num_actions):
            raise ValueError("it was made for another game or other options")
        with torch.random.fork_rng(devices=[]):
            self._policy = data["policy_class"](*spaces, lambda _: 0.0, **data["policy_kwargs"])
        self._policy.load_state_dict(parameters["policy"])
        self._policy.set_training_mode(False)

    @torch.no_grad()
    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        logits = self._policy.get_distribution(torch.from_numpy(observations)).distribution.logits
        weights[:] = logits.masked_fill(~torch.from_numpy(masks), -1e30).softmax(1).numpy() * masks
