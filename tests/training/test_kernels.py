"""The training kernels give what torch gives."""

import numpy as np
import pytest
import torch

from dice_training import SelfPlayPPO
from dice_training.networks.passes import Passes
from dice_training.networks.plain.policy import Net, SparseNet
from dice_training.selfplay.fused import sample_moves
from dice_training.selfplay.minibatches import Minibatch, Rollout
from helpers import BY_FACE, tiny_config


@pytest.mark.parametrize("sizes", [(3, 0, 1, 2), (64, 64, 64, 64), (174, 20, 100, 128, 61)])
@pytest.mark.parametrize("rows", [0, 1, 33])
def test_sparse_layers_agree_with_dense_ones(sizes, rows):
    torch.manual_seed(0)
    first, more, *widths = sizes
    layers = [torch.nn.Linear(*pair) for pair in zip([first + more, *widths], widths, strict=False)]
    inputs, privileged = (torch.randn(rows, n) * (torch.rand(rows, n) < 0.3) for n in (first, more))
    weights, scales = [p for layer in layers for p in layer.parameters()], torch.randn(widths[-1])

    def results(kind):
        outputs = kind.of(layers, torch.float32)(inputs, privileged)
        return outputs, *torch.autograd.grad((outputs * scales).sum(), weights)

    torch.testing.assert_close(results(SparseNet), results(Net))


@pytest.mark.parametrize(
    ("game", "ppo", "magnet"),
    [("bluffers", {}, 0.3), ("bluffers", BY_FACE, 0.3), ("dwarven", {}, 0)],
)
def test_the_fused_loss_and_its_gradient_are_those_of_the_definition(game, ppo, magnet):
    ppo = ppo | {"barrier_coef": 0.02, "clip_range": 0.02, "learning_rate": 0.02}
    config = tiny_config(game, ppo, selfplay={"magnet_coef": magnet}, precision="float32")
    model = SelfPlayPPO(config).learn(2048)
    buffer = model.collector.buffer
    rows = np.flatnonzero(buffer.actions >= 0)

    def results(kernels):
        passes = Passes(torch.float32, kernels)
        rollout = Rollout(buffer, model.policy, passes)
        rollout.estimate(1, 0.8, 100)
        batch = Minibatch.of(rollout, rows, rows, passes.actor(model.magnet) if magnet else None)
        gradients = torch.autograd.grad(3 * model.loss(batch), list(model.policy.parameters()))
        return {name: value.float() for name, value in batch.logged.items()}, gradients

    assert 0 < results(True)[0]["clip_fraction"] < 1
    torch.testing.assert_close(results(True), results(False), atol=1e-5, rtol=1e-4)


def test_moves_are_drawn_from_the_softmax_of_the_legal_ones():
    logits, legal = np.float32([2, 900, -1, 0.5, -900]), np.array([1, 0, 1, 1, 1], np.bool_)
    draws = (np.arange(10_000) + 0.5) / 10_000
    moves, logs = sample_moves(np.tile(logits, (10_000, 1)), np.tile(legal, (10_000, 1)), draws)
    expected = torch.tensor(np.where(legal, logits, -np.inf)).softmax(0).numpy()
    assert np.bincount(moves, minlength=5) / 10_000 == pytest.approx(expected, abs=1e-4)
    assert logs == pytest.approx(np.log(expected[moves]), abs=1e-6)
