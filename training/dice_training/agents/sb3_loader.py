"""Playing a zip that Stable-Baselines3 saved.

Such a zip holds pickles. A plain `MlpPolicy` can be rebuilt without them, from its JSON and from
tensors that torch reads in its restricted, weights-only mode.
"""

import io
import json
import pickle
import re
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dice_envs.agents import Agent, Bot, as_agent
from dice_envs.errors import advice
from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats
from dice_training.games.networks import checkpoint_agent
from dice_training.networks.plain.agent import NetworkAgent
from dice_training.storage.archive import GAME_KEY, described_game, reading
from dice_training.storage.checkpoints import parse_checkpoint, read_own_zip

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


def load_sb3_zip(path: Path, game: Game, allow_pickle: bool, statistics: Path | None) -> Agent:
    """An unmasked policy's probabilities are renormalised over the legal actions.

    `statistics` is the file that the model's `VecNormalize` saved.
    """
    with reading(path):
        data, weights = _read_members(path)
        if allow_pickle or not _is_off_policy(data):  # without consent it is refused below
            _check_statistics(data, path, statistics)
        if ours := read_own_zip(path):
            return as_agent(checkpoint_agent(parse_checkpoint(ours), str(path)), game)
        made_for = _noted_game(data) or game_seen_by(data["observation_space"].get("_shape"), game)
        agent: Bot | None = _plain_network(data, weights, made_for, str(path))
        if not allow_pickle and (agent is None or statistics):
            cause = (
                "only an actor-critic MlpPolicy with ReLU or Tanh can be read without running the "
                "pickled code in the file"
            )
            raise ValueError(
                f"{f'{statistics} is a pickle, which can run code' if agent else cause}. "
                f"If you trust it, pass {advice('allow_pickle=True', '--allow-pickle')}"
            )
        agent = agent or _UnpickledAgent(path, made_for)
        return as_agent(_NormalizedAgent(agent, statistics) if statistics else agent, game)


def game_seen_by(shape: Any, game: Game) -> Game:
    """A stock model names no game, but its input's size tells if it lacks the extra sections."""
    plain = game.without_extra_sections()
    return plain if list(shape or ()) == [plain.observation_size] else game


def exported_game(path: Path) -> Game | None:
    """The game that `dice export` noted in a zip. A user's own zip has none."""
    with reading(path):
        return _noted_game(_read_members(path)[0])


def _check_statistics(data: Any, path: Path, statistics: Path | None) -> None:
    allowing = advice("allow_pickle=True", "--allow-pickle")
    remedy = f"the file that VecNormalize.save wrote, as {path}+vecnormalize.pkl, with {allowing}"
    was_normalized = data.get("_last_original_obs") is not None
    if was_normalized and _is_off_policy(data):
        # These set `_last_original_obs` without VecNormalize too, so only the values can tell.
        seen, original = _last_observations(data)
        if seen is None and not statistics:  # loading a model with a new environment clears it
            note = f"{path} does not say whether it was trained under VecNormalize. If so, add"
            warnings.warn(f"{note} {remedy}", stacklevel=2)
        if seen is None or np.array_equal(seen, original):  # as under `norm_obs=False`
            return
        was_normalized = _is_normalized(seen, original)
    if statistics and not was_normalized:
        raise ValueError(f"it was not trained under VecNormalize; leave out +{statistics}")
    if was_normalized and not statistics:
        raise ValueError(
            f"it was trained under VecNormalize, and would misread raw observations. Add {remedy}"
        )


def _is_off_policy(data: Any) -> bool:
    return "replay_buffer_class" in data


def _last_observations(data: Any) -> tuple[Any, Any]:
    """What the model saw last, and a raw observation. This unpickles, so it needs consent."""
    from stable_baselines3.common.save_util import json_to_data

    stored = {key: data.get(key) for key in ("_last_obs", "_last_original_obs")}
    arrays = json_to_data(json.dumps(stored))
    if not isinstance(arrays.get("_last_original_obs"), np.ndarray):
        raise ValueError("it was trained on observations that are not this game's vectors")
    return arrays.get("_last_obs"), arrays["_last_original_obs"]


def _is_normalized(seen: Floats, original: Floats) -> bool:
    """Whether `seen` is `original` after normalising, and not the raw observation that followed.

    Raw values lie between -1 and 1. Where `clip_obs` keeps normalised ones there too, centring
    still shows: it turns zeros into negative fractions, and nothing else into zero.
    """
    has_fractions = [((array > -1) & (array < 0)).any() for array in (seen, original)]
    is_centred = has_fractions == [True, False] and seen[original != 0].all()
    return bool(np.abs(seen).max() > 1 or is_centred)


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
    if _is_off_policy(data):
        return None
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
    _defined_by: tuple[str, ...] = ("_weights",)

    def __init__(self, path: Path, game: Game) -> None:
        super().__init__(game)
        self.name = str(path)
        try:
            self._policy = _unpickled_policy(path, game)
            self._scores(torch.zeros(1, game.observation_size))
        except ValueError:
            raise
        except Exception as error:
            raise ValueError(
                "only actor-critic policies without memory, DQN's and QR-DQN's can play "
                f"({type(error).__name__}: {error}). Wrap this one as my_module:factory"
            ) from error

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        scores = self._scores(torch.from_numpy(observations))
        legal = scores.masked_fill(~torch.from_numpy(masks), -1e30)
        if hasattr(self._policy, "q_net") or hasattr(self._policy, "quantile_net"):
            weights[np.arange(len(masks)), legal.argmax(dim=1).numpy()] = 1
        else:
            weights[:] = legal.softmax(dim=1).numpy()
        weights *= masks

    @property
    def _weights(self) -> list[torch.Tensor]:
        return list(self._policy.state_dict().values())

    @torch.no_grad()
    def _scores(self, observations: torch.Tensor) -> Any:
        """The action values of DQN or QR-DQN, or else the policy's logits."""
        if hasattr(self._policy, "q_net"):
            return self._policy.q_net(observations)
        if hasattr(self._policy, "quantile_net"):
            return self._policy.quantile_net(observations).mean(dim=1)
        return self._policy.get_distribution(observations).distribution.logits


def _unpickled_policy(path: Path, game: Game) -> Any:
    from stable_baselines3.common.save_util import load_from_zip_file

    data: Any
    data, parameters, _ = load_from_zip_file(path, device="cpu")
    spaces = data["observation_space"], data["action_space"]
    if (spaces[0].shape, getattr(spaces[1], "n", 0)) != (
        (game.observation_size,),
        game.num_actions,
    ):
        raise ValueError("it was made for another game or other options")
    with torch.random.fork_rng(devices=[]):
        policy = data["policy_class"](*spaces, lambda _: 0.0, **data["policy_kwargs"])
    policy.load_state_dict(parameters["policy"])
    policy.set_training_mode(False)
    return policy


class _NormalizedAgent(Bot):
    _defined_by = ("_agent", "_mean", "_spread", "_limit")

    def __init__(self, agent: Bot, statistics: Path) -> None:
        super().__init__(agent.game)
        self.name, self._agent = agent.name, agent
        try:
            # Its attributes only: a VecNormalize without its environment cannot be used.
            saved = vars(pickle.loads(statistics.read_bytes()))
            shape, is_normalized = saved["observation_space"].shape, saved["norm_obs"]
        except Exception as error:
            raise ValueError(f"{statistics} is not what VecNormalize.save writes") from error
        if shape != (self.game.observation_size,):
            raise ValueError(f"{statistics} was made for another game or other options")
        self._mean, self._spread, self._limit = 0.0, 1.0, np.inf
        if is_normalized:
            self._mean, self._limit = saved["obs_rms"].mean, saved["clip_obs"]
            self._spread = np.sqrt(saved["obs_rms"].var + saved["epsilon"])

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        scaled = np.clip((observations - self._mean) / self._spread, -self._limit, self._limit)
        weights[:] = self._agent.probabilities(scaled, masks)
