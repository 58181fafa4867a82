"""`ppo.kernels` changes speed and nothing else."""

import numpy as np
import pytest
import torch

from dice_envs import make_game
from dice_training import SelfPlayPPO
from dice_training.games.networks import new_network
from dice_training.networks.kinds import Architecture
from dice_training.networks.plain.sparse import SparseLayers
from dice_training.networks.softmax import sample_moves
from dice_training.selfplay.backend import Backend, KernelBackend, padded_size
from helpers import BY_FACE, EVERYTHING, positions, tiny_config


@pytest.mark.parametrize("sizes", [(3, 0, 1, 2), (64, 64, 64, 64), (174, 20, 100, 128, 61)])
@pytest.mark.parametrize("rows", [0, 1, 33])
def test_sparse_layers_agree_with_dense_ones(sizes, rows):
    torch.manual_seed(0)
    first, more, *widths = sizes
    layers = [torch.nn.Linear(*pair) for pair in zip([first + more, *widths], widths, strict=False)]
    inputs, privileged = (torch.randn(rows, n) * (torch.rand(rows, n) < 0.3) for n in (first, more))
    weights, scales = [p for layer in layers for p in layer.parameters()], torch.randn(widths[-1])

    def with_gradients(outputs):
        return outputs, *torch.autograd.grad((outputs * scales).sum(), weights)

    dense = layers[0](torch.cat([inputs, privileged], dim=1))
    for layer in layers[1:]:
        dense = layer(dense.relu())
    sparse = SparseLayers([(layer.weight, layer.bias) for layer in layers])(inputs, privileged)
    torch.testing.assert_close(with_gradients(sparse), with_gradients(dense))


@pytest.mark.parametrize(
    ("net_arch", "env", "central", "rows"),
    [
        ([32, 32], {}, True, 200),
        ([5, 70, 9], {"num_sides": 2, "num_players": 3, "spot_on": "regain"}, True, 49),
        ([1], {"num_sides": 12}, False, 1),
    ],
)
def test_the_by_face_kernels_agree_with_torch(net_arch, env, central, rows):
    torch.manual_seed(0)
    game = make_game("bluffers", **env)
    network = new_network(Architecture(game, "by_face", net_arch, central_critic=central))
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    inputs = (
        torch.randn(rows, network.encoder.input_size),
        torch.randn(rows, network.privileged_size),
    )
    scales = torch.randn(rows, network.encoder.num_moves), torch.randn(rows)

    def with_gradients(outputs):
        total = sum((each * scale).sum() for each, scale in zip(outputs, scales, strict=True))
        return *outputs, *torch.autograd.grad(total, list(network.parameters()))

    found, expected = (with_gradients(each(*inputs)) for each in (network.with_kernels(), network))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("backend", [Backend, KernelBackend])
@pytest.mark.parametrize("has_magnet", [True, False])
def test_the_policys_terms_and_their_gradients_match_torchs_distributions(backend, has_magnet):
    torch.manual_seed(0)
    logits, magnet = (3 * torch.randn(50, 9)).requires_grad_(), torch.randn(50, 9)
    moves, masks = torch.randint(9, (50,)), torch.rand(50, 9) < 0.5
    masks[range(50), moves] = True
    policy, attractor = (
        torch.distributions.Categorical(logits=each.masked_fill(~masks, -1e4))
        for each in (logits, magnet)
    )
    expected = (
        policy.log_prob(moves),
        policy.entropy().mean(),
        (policy.probs * (policy.logits - attractor.logits)).sum(dim=1).mean() * has_magnet,
        ((policy.logits * masks).sum(dim=1) / masks.sum(dim=1)).mean(),
    )
    found = backend(torch.float32).policy_terms(
        logits, masks, moves, magnet if has_magnet else None
    )
    scales = torch.randn(50), 2.0, -3.0, 0.7

    def gradient(terms):
        total = sum((term * scale).sum() for term, scale in zip(terms, scales, strict=True))
        return torch.autograd.grad(total, logits)

    torch.testing.assert_close(tuple(found), expected, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(gradient(found), gradient(expected), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("selfplay", [{}, EVERYTHING | {"teacher": "random"}], ids=["usual", "all"])
@pytest.mark.parametrize(
    ("game", "ppo"),
    [
        ("bluffers", {}),
        ("bluffers", BY_FACE),
        ("bluffers", {"network": "own_code:Awkward", "net_arch": [64, 64]}),
        ("dwarven", {"net_arch": [130]}),
    ],
    ids=["plain", "by_face", "own", "wide"],
)
def test_a_run_with_kernels_is_the_run_without_them(game, ppo, selfplay):
    # Adam, since rounding alone can turn the bases of SOAP far.
    ppo = ppo | {"optimizer": "adam", "barrier_coef": 0.02, "n_envs": 32, "batch_size": 64}
    models = [
        SelfPlayPPO(
            tiny_config(game, ppo | {"kernels": kernels}, selfplay=selfplay, precision="float32")
        )
        for kernels in (True, False)
    ]
    seen = positions(models[0].game, 8, 8)
    untrained = models[0].agent().probabilities(*seen)
    with_kernels, without = (model.learn(4 * 256) for model in models)
    assert np.array_equal(with_kernels.rollout_buffer.actions, without.rollout_buffer.actions)
    found, expected = (model.agent().probabilities(*seen) for model in models)
    assert np.abs(found - expected).max() < 0.01 * np.abs(expected - untrained).max()


@pytest.mark.parametrize("ppo", [{}, {"net_arch": [256]}, BY_FACE])
def test_the_number_type_does_not_depend_on_the_kernels(ppo, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    on, off = (SelfPlayPPO(tiny_config(ppo=ppo | {"kernels": each})) for each in (True, False))
    assert on.learner.backend.dtype == off.learner.backend.dtype


def test_bfloat16_gives_nearly_the_outputs_of_float32_in_a_few_sizes():
    network = SelfPlayPPO(tiny_config(ppo=BY_FACE)).learner.network
    inputs = torch.tensor(network.encoder.encode(*positions(make_game("bluffers"), 7, 10)).inputs)
    privileged = torch.rand(70, network.privileged_size)
    rough = Backend(torch.bfloat16).bind(network)
    for outputs in (
        rough(inputs, privileged),
        (rough.logits(inputs), rough.values(inputs, privileged)),
    ):
        torch.testing.assert_close(outputs, network(inputs, privileged), atol=2e-3, rtol=0.05)
    assert len({*map(padded_size, range(1, 8193))}) <= 40


def test_moves_are_drawn_from_the_softmax_of_the_legal_ones():
    logits, legal = np.float32([2, 900, -1, 0.5, -900]), np.array([1, 0, 1, 1, 1], np.bool_)
    draws = (np.arange(10_000) + 0.5) / 10_000
    moves, logs = sample_moves(np.tile(logits, (10_000, 1)), np.tile(legal, (10_000, 1)), draws)
    expected = torch.tensor(np.where(legal, logits, -np.inf)).softmax(0).numpy()
    assert np.bincount(moves, minlength=5) / 10_000 == pytest.approx(expected, abs=1e-4)
    assert logs == pytest.approx(np.log(expected[moves]), abs=1e-6)


def test_a_sample_does_not_depend_on_where_its_work_space_is_allocated():
    random, moves = np.random.default_rng(0), 25
    logits, draws = random.normal(size=(500, moves)).astype("f"), random.random(500)
    masks, found = np.ones(logits.shape, bool), set()
    for downwards in (False, True):
        arrays = [np.zeros(moves, "f") for _ in range(5000)]
        arrays.sort(key=lambda each: each.ctypes.data, reverse=downwards)
        for start in range(2500, 2530, 3):
            # NumPy hands out the small blocks that were freed last, here three neighbours.
            arrays[start : start + 3] = [None] * 3
            found.add(sample_moves(logits, masks, draws)[1].tobytes())
            arrays += [np.zeros(moves, "f") for _ in range(3)]
    assert len(found) == 1
