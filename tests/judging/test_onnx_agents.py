"""An ONNX file is an agent, whoever wrote it."""

import pickle

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from dice_envs import AgentError, make_game
from dice_training import export_onnx, load_agent, play_match, score
from helpers import positions

GAME = make_game("bluffers", num_dice=2)


def write_uniform(path, size=GAME.observation_size, rows="batch", scale=1.0, **saving):
    """A model from another framework, which names no game."""
    tensor, actions = helper.make_tensor_value_info, GAME.num_actions
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["action_masks"], ["legal"], to=TensorProto.FLOAT),
            helper.make_node("Mul", ["legal", "scale"], ["weights"]),
            helper.make_node("LpNormalization", ["weights"], ["probabilities"], axis=1, p=1),
        ],
        "uniform",
        [
            tensor("observations", TensorProto.FLOAT, [rows, size]),
            tensor("action_masks", TensorProto.BOOL, [rows, actions]),
        ],
        [tensor("probabilities", TensorProto.FLOAT, [rows, actions])],
        [onnx.numpy_helper.from_array(np.full(actions, scale, np.float32), "scale")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, path, **saving)
    return path


def test_an_exported_policy_gets_the_score_of_its_run(tiny_run, tmp_path):
    export_onnx(load_agent(tiny_run), file := tmp_path / "policy.onnx")
    scores = score([tiny_run, file], games=40, processes=1, save_to=tmp_path / "s.jsonl")
    run, exported = scores.agents
    assert exported.scenarios == run.scenarios
    copy, seen = pickle.loads(pickle.dumps(load_agent(file))), positions(GAME, 4, 5)
    assert copy.probabilities(*seen) == pytest.approx(
        load_agent(tiny_run).probabilities(*seen), abs=1e-5
    )


def test_a_model_from_elsewhere_plays_the_game_that_is_given(dice, tmp_path):
    file = write_uniform(tmp_path / "jax.onnx")
    assert "does not say which game" in dice("eval", file, status=2).err
    found, random = (play_match(GAME, each, "random", 60, 0) for each in (file, "random"))
    assert found.by_seat == random.by_seat


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": 7}, rf"observations float\[n, 7\].* needs .*\[n, {GAME.observation_size}\]"),
        ({"rows": 1}, r"it has observations float\[1, "),
        ({"save_as_external_data": True, "size_threshold": 0}, "weights in another file"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load_agent(write_uniform(tmp_path / "a.onnx", **changes), GAME)


def test_an_answer_that_is_not_finite_names_the_position(tmp_path):
    with pytest.raises(AgentError, match="NaN or infinity in this position"):
        play_match(GAME, write_uniform(tmp_path / "a.onnx", scale=np.nan), "random", 2, 0)


def test_another_kind_of_file_is_named_for_what_it_is(dice, tmp_path):
    np.savez(tmp_path / "policy.npz", weights=np.ones(3))
    (tmp_path / "cut.onnx").write_bytes(write_uniform(tmp_path / "a.onnx").read_bytes()[:-9])
    error = dice("eval", "policy.npz", "--game", "bluffers", status=2).err
    assert "is a .npz file" in error and "an ONNX model" in error
    assert "cut short" in dice("eval", "cut.onnx", "--game", "bluffers", status=2).err
