"""What a release pickled keeps opening."""

import io
import json
import pickle

import numpy as np
import pytest

from dice_envs import make_game, migrations
from dice_training.migrations import RETIRED_KEYS
from dice_training.storage.archive import read_archive
from helpers import SAMPLES
from pickles import behaviour, frozen

RELEASES = sorted((SAMPLES / "released").iterdir())
PICKLES = [
    pytest.param(data, expected[label], id=f"{release.name} {label}")
    for release in RELEASES
    for expected in [json.loads((release / "objects.json").read_text())]
    for label, data in frozen(release).items()
]


def within(old, new):
    """Later releases may add keys, and a config loses those that are retired."""
    if isinstance(old, str) and old.startswith('{"format":"replay"'):
        return within(json.loads(old), json.loads(new))
    if isinstance(old, dict):
        return all(key in new and within(old[key], new[key]) for key in old.keys() - RETIRED_KEYS)
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return new == (pytest.approx(old, abs=2e-3) if isinstance(old, float) else old)


@pytest.mark.parametrize(("data", "expected"), PICKLES)
def test_a_released_pickle_opens_and_goes_on_as_it_did(data, expected):
    found = json.loads(json.dumps(behaviour(pickle.loads(data))))
    assert within(expected, found), (expected, found)


def test_the_samples_name_every_module_that_has_moved():
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module.removeprefix("dice_envs."))
            return super().find_class(module, name)

    for release in RELEASES:
        for data in frozen(release).values():
            Recorder(io.BytesIO(data)).load()
    assert migrations.MOVED.keys() <= named
    assert "dice_training.exchange.stock" in named


@pytest.mark.parametrize("name", ["bluffers", "dwarven"])
def test_the_states_in_a_released_checkpoint_are_games_in_play(name):
    content = read_archive(SAMPLES / f"v1/{name}_run/checkpoints/latest.safetensors", "checkpoint")
    game = make_game(name, **content["game"]["options"])
    (collector,) = content["training"]["model"]["collectors"]
    stored, count = collector["games"], content["config"]["ppo"]["n_envs"]
    states = migrations.current_states(game, stored, count)
    assert (states.dtype, len(states)) == (game.state_dtype, count)
    assert game.are_in_play(states).all()
    today = states.view(np.uint8)
    assert migrations.current_states(game, today, count).tobytes() == today.tobytes()
    for wrong in (stored[:-1], stored.view(np.int8), stored.reshape(count, -1), np.tile(stored, 2)):
        with pytest.raises(ValueError, match=f"not {count} games of"):
            migrations.current_states(game, wrong, count)
