"""Devices that the tests do not have, as far as a mock goes."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

from dice_envs import make_game
from dice_training import SelfPlayPPO, make_config
from dice_training.evaluation.exploiter_training import train_exploiter
from dice_training.games.networks import new_network
from dice_training.networks import hardware
from dice_training.networks.hardware import pick_device
from dice_training.networks.soap import REFRESH_EVERY, Soap
from dice_training.selfplay.distributed import pick_transport
from helpers import tiny_config

LARGE = torch.nn.Linear(2048, 1024, device="meta")


@pytest.mark.parametrize(
    ("device", "gpus", "nccl", "places", "backend"),
    [
        ("auto", 2, True, ["cuda:0", "cuda:1"], "nccl"),
        ("auto", 1, True, ["cuda:0", "cuda:0"], "gloo"),
        ("cuda", 2, False, ["cuda:0", "cuda:1"], "gloo"),
        ("cuda:2", 4, True, ["cuda:2", "cuda:3"], "nccl"),
        ("cuda:1", 2, True, ["cuda:1", "cuda:1"], "gloo"),
        ("cpu", 2, True, ["cpu", "cpu"], "gloo"),
        ("auto", 0, True, ["cpu", "cpu"], "gloo"),
    ],
)
def test_two_processes_share_what_the_machine_has(device, gpus, nccl, places, backend, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: nccl)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    for rank, place in enumerate(places):
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        assert str(pick_device(device, LARGE)) == place
        assert pick_transport(device).endswith(backend)


@pytest.fixture
def unusable_gpu(monkeypatch):
    """torch sees a GPU, and any use of it fails."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


@pytest.mark.parametrize(
    "values",
    [
        {"game": "bluffers", "env": {"num_players": 16, "num_dice": 10, "num_sides": 12}},
        {"game": "dwarven", "env": {"num_players": 8}, "ppo": {"net_arch": [256, 256]}},
    ],
)
def test_auto_leaves_a_small_network_on_the_cpu(values, unusable_gpu):
    assert pick_device("auto", new_network(make_config(values).architecture())).type == "cpu"


def test_an_exploiter_trains_on_the_cpu_however_large_it_is(unusable_gpu, monkeypatch):
    monkeypatch.setattr(hardware, "FEWEST_GPU_PARAMETERS", 0)
    game = make_game("bluffers", num_dice=1)
    assert train_exploiter(game, game.make_bot("random"), 0, 0, None, print).kind == "plain"


@pytest.mark.parametrize("game", ["bluffers", "dwarven"])
def test_no_parameter_is_empty_since_fused_adam_on_a_gpu_refuses_their_strides(game):
    model = SelfPlayPPO(tiny_config(game, selfplay={"central_critic": False}))
    assert all(weight.numel() for weight in model.policy.parameters())


class LikeApplesGpu(TorchFunctionMode):
    """Refuses float64 and decompositions, but for a tensor that has just been sent to the CPU."""

    on_cpu = None

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, name = function(*args, **kwargs or {}), function.__name__
        if name in ("double", "linalg_eigh", "linalg_qr"):
            assert args[0] is self.on_cpu, f"{name} is not for MPS"
        if name in ("cpu", "double"):
            self.on_cpu = result
        return result


def test_soap_asks_of_a_gpu_only_what_apples_can_do_and_shares_each_basis():
    weight, shared = torch.ones(3, 2, requires_grad=True), []
    optimizer = Soap([weight], lr=0.1)
    optimizer.share = lambda bases: shared.extend(basis.shape for basis in bases)
    with LikeApplesGpu():
        for _ in range(REFRESH_EVERY):
            weight.grad = torch.arange(6.0).reshape(3, 2)
            optimizer.step()
    assert shared == [(3, 3), (2, 2)] * 2


def test_gradients_are_clipped_one_by_one_on_apples_gpus(monkeypatch):
    model, asked = SelfPlayPPO(tiny_config()), []

    def total_norm(gradients, foreach):
        asked.append(foreach)
        return torch.tensor(2.0)

    monkeypatch.setattr(torch.nn.utils, "get_total_norm", total_norm)
    monkeypatch.setattr(
        torch.nn.utils, "clip_grads_with_norm_", lambda *given: asked.append(given[3])
    )
    model.learner.device = torch.device("mps")
    model.learner._optimizer_step(sum(weight.sum() for weight in model.policy.parameters()), 1)
    assert asked == [False, False]
