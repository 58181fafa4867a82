"""Writing a network as ONNX."""

import contextlib
import json
import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dice_envs.agents import Agent
from dice_envs.runtime.sampling import sample
from dice_training.games.networks import network_of
from dice_training.networks.agent import LearnedAgent, as_network
from dice_training.networks.plain.agent import NetworkAgent
from dice_training.storage.archive import GAME_KEY, describe_game
from dice_training.storage.files import write_atomically

TOLERANCE = 1e-4


def export_onnx(agent: Agent, path: str | os.PathLike[str]) -> None:
    """Write an ONNX model from `observations` (float32) and `action_masks` to `probabilities`.

    Args:
        agent: A trained network of any kind. The model is that network, with its encoder.
        path: The file to write.

    Raises:
        ValueError: If the agent is not a network, or is a module that torch cannot export as it is.
    """
    from onnx import helper

    network = as_network(agent)
    model = _dense_model(network) if isinstance(network, NetworkAgent) else _traced_model(network)
    helper.set_model_props(model, {GAME_KEY: json.dumps(describe_game(network.game))})
    write_atomically(Path(path), model.SerializeToString())


def _dense_model(network: NetworkAgent) -> Any:
    from onnx import TensorProto, helper, numpy_helper

    constants = {"illegal": np.array(-1e30, np.float32), "zero": np.array(0, np.float32)}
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
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])


def _traced_model(network: LearnedAgent) -> Any:
    import torch

    from dice_training.networks.actor_critic import masked_log_softmax

    class Graph(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network_of(network)
            self.encode = self.network.graph_encoder()

        def forward(self, observations: torch.Tensor, action_masks: torch.Tensor) -> torch.Tensor:
            inputs, masks, actions = self.encode(observations, action_masks)
            policy = masked_log_softmax(self.network.logits(inputs), masks).exp() * masks
            if actions is None:
                return policy
            return torch.zeros_like(action_masks, dtype=policy.dtype).scatter_add(
                1, actions, policy
            )

    graph, positions = Graph().eval(), _positions(network)
    example = tuple(torch.tensor(array[:7]) for array in positions.values())
    try:
        graph(*example)  # so that tables are built outside the trace
        with _quietly():
            program: Any = torch.onnx.export(
                graph,
                example,
                input_names=list(positions),
                output_names=["probabilities"],
                dynamic_shapes=[{0: "n"}] * 2,
                dynamo=True,
                verbose=False,
            )
        model = _without_source_lines(program.model_proto)
        difference = np.abs(
            _run(model, positions) - network.probabilities(*positions.values())
        ).max()
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ValueError(f"torch cannot export {network.kind} to ONNX: {cause}") from error
    if not difference <= TOLERANCE:
        raise ValueError(
            f"the ONNX model of {network.kind} differs from it by {difference:.2g}; forward must "
            "depend on nothing but its input and its weights"
        )
    return model


def _positions(network: LearnedAgent) -> dict[str, Any]:
    games, random, seen = network.game.batch(16, seed=0), np.random.default_rng(0), []
    for _ in range(30):
        seen.append((games.observations, games.action_masks))
        games.step(sample(network.probabilities(*seen[-1]), random.random(len(games))))
    observations, masks = map(np.concatenate, zip(*seen, strict=True))
    return {"observations": observations, "action_masks": masks}


def _run(model: Any, inputs: dict[str, Any]) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)[0]


def _without_source_lines(model: Any) -> Any:
    """The exporter notes where each node came from, with paths of the user's machine."""
    for node in model.graph.node:
        del node.metadata_props[:]
    return model


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter talks of its own internals, even when all goes well."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
