"""Writing a network as ONNX, or as a zip that stock `MaskablePPO.load` opens."""

import io
import json
import os
import warnings
from pathlib import Path

import numpy as np

from dice_envs.agents import Agent, name_of
from dice_training.export.distillation import distil, needs_distilling
from dice_training.networks.agent import ILLEGAL
from dice_training.networks.plain.agent import NetworkAgent
from dice_training.storage.archive import GAME_KEY, describe_game
from dice_training.storage.files import write_atomically


def export_onnx(agent: Agent, path: str | os.PathLike[str]) -> None:
    """Write an ONNX model from `observations` (float32) and `action_masks` to `probabilities`.

    Args:
        agent: A trained network. One that is not plain is distilled first, with a warning.
        path: The file to write.

    Raises:
        ValueError: If the agent is not a network.
    """
    from onnx import TensorProto, helper, numpy_helper

    network = _network(agent)
    constants = {"illegal": np.array(ILLEGAL), "zero": np.array(0, np.float32)}
    nodes, last = [], "observations"
    for index, (weight, bias) in enumerate(network.actor.layers):
        if index:
            nodes.append(helper.make_node(network.actor.activation.title(), [last], [f"in{index}"]))
            last = f"in{index}"
        constants |= {f"weight{index}": weight, f"bias{index}": bias}
        operands = [last, f"weight{index}", f"bias{index}"]
        nodes.append(helper.make_node("Gemm", operands, [last := f"out{index}"], transB=1))
    nodes += [
        helper.make_node("Where", ["action_masks", last, "illegal"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["softmax"], axis=1),
        helper.make_node("Where", ["action_masks", "softmax", "zero"], ["probabilities"]),
    ]
    game, tensor = network.game, helper.make_tensor_value_info
    graph = helper.make_graph(
        nodes,
        game.name,
        inputs=[
            tensor("observations", TensorProto.FLOAT, ["n", game.observation_size]),
            tensor("action_masks", TensorProto.BOOL, ["n", game.num_actions]),
        ],
        outputs=[tensor("probabilities", TensorProto.FLOAT, ["n", game.num_actions])],
        initializer=[numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {GAME_KEY: json.dumps(describe_game(game))})
    write_atomically(Path(path), model.SerializeToString())


def export_zip(agent: Agent, path: str | os.PathLike[str]) -> None:
    """Write a zip that `MaskablePPO.load` opens without this package.

    Its critic sees only the observation, so a central critic loses its other inputs.

    Args:
        agent: A trained network. One that is not plain is distilled first, with a warning.
        path: The file to write.

    Raises:
        ValueError: If the agent is not a network.
    """
    import torch
    from sb3_contrib import MaskablePPO

    from dice_envs.sb3 import DiceVecEnv
    from dice_training.networks.plain.policy import actor_modules, critic_modules, fill_layers

    network = _network(agent)
    game, actor, critic = network.game, network.actor, network.critic
    shape = {
        "net_arch": {"pi": actor.widths, "vf": (critic or actor).widths},
        "activation_fn": {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[actor.activation],
    }
    with torch.random.fork_rng(devices=[]):
        env = DiceVecEnv(game, 1)
        model = MaskablePPO("MlpPolicy", env, policy_kwargs=shape, device="cpu")
    fill_layers(actor_modules(model.policy), actor.layers)
    if critic:
        fill_layers(critic_modules(model.policy), critic.layers)
    setattr(model, GAME_KEY, describe_game(game))
    buffer = io.BytesIO()
    model.save(buffer)
    write_atomically(Path(path), buffer.getvalue())


def _network(agent: Agent) -> NetworkAgent:
    if needs_distilling(agent):
        distillation = distil(agent)
        warnings.warn(str(distillation), stacklevel=3)
        return distillation.agent
    if not isinstance(agent, NetworkAgent):
        raise ValueError(
            f"{name_of(agent)} is not a plain network; export a run, a checkpoint or pretrained"
        )
    return agent
