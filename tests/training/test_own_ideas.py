"""A network, a loss, a reward and a loop of the user's own."""

import copy
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from fastapi.testclient import TestClient
from stable_baselines3.common.callbacks import BaseCallback

import own_code
from dice_envs import AgentError, make_game
from dice_training import (
    BidSequence,
    RolloutBuffer,
    SelfPlayPPO,
    export_onnx,
    load_agent,
    play_match,
    train,
)
from dice_training.play.app import create_app
from dice_training.storage.archive import read_archive
from dice_training.storage.run_folder import RunFolder
from helpers import (
    BY_FACE,
    EVERYTHING,
    ONE_DIE,
    ROOT,
    SAMPLES,
    TINY,
    both_games,
    make_env,
    positions,
    random_action,
    same_weights,
    tiny_config,
)

GRU = ROOT / "examples" / "gru.yaml"
TINY_RUN = ["total_steps=2048", "evaluation.games=4", "evaluation.every=1024"]
TINY_RUN += [f"ppo.{key}={value}" for key, value in TINY.items() if key != "net_arch"]


@pytest.fixture
def forget_gru(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    yield lambda: sys.modules.pop("own_network", None)
    sys.modules.pop("own_network", None)


def own_config(network, **values):
    return tiny_config(ppo={"network": network, "net_arch": [64, 64]}, **values)


@pytest.mark.parametrize(
    ("network", "selfplay"), [("own_network:BidGRU", {}), (own_code.Awkward, EVERYTHING)]
)
def test_a_module_resumes_to_identical_weights(network, selfplay, forget_gru, tmp_path):
    config = own_config(network, selfplay=selfplay, total_steps=2048)
    before = torch.get_rng_state().tolist()
    whole = train(config, tmp_path / "whole", progress=False)
    assert torch.get_rng_state().tolist() == before
    for part in range(2):
        train(config.model_copy(update={"time_limit": 1e-9}), tmp_path / "parts", part > 0, False)
    assert same_weights(train(config, tmp_path / "parts", True, False).agent, whole.agent)
    assert same_weights(load_agent(whole.path), whole.agent)
    assert not same_weights(SelfPlayPPO(config).agent(), whole.agent)


@pytest.mark.slow
def test_every_command_takes_a_module_and_no_stored_file_imports_it(forget_gru, dice):
    dice("train", GRU, "--set", *TINY_RUN, "env.num_dice=1", "env.num_sides=3")
    for command in [["eval", "runs/gru", "--games", 2], ["train", "runs/gru", "--resume"]]:
        for consent in (["--trust-code"], ["--import", "own_network:BidGRU"]):
            forget_gru()
            assert "--trust-code or --import own_network:BidGRU" in dice(*command, status=2).err
            assert "own_network" not in sys.modules
            dice(*command, *consent)
    assert dice("exploitability", "runs/gru", "--json").json()["exact"]
    dice("report", "runs/gru", "--games", 4, "--seconds", 0.05)
    dice(
        "train",
        "runs/gru",
        "--out",
        "heir",
        "--set",
        "init_from=runs/gru",
        "selfplay.partners.runs/gru=0.5",
    )
    client = TestClient(create_app(["runs/gru"]), base_url="http://127.0.0.1")
    request = {"game": "bluffers", "options": {"num_dice": 1, "num_sides": 3}}
    table = client.post("/api/tables", json=request | {"players": ["runs/gru"] * 2}).json()
    assert client.post(f"/api/tables/{table['id']}/advance", json={"moves_made": 0}).is_success

    dice("export", "runs/gru", "--out", "a.onnx")
    agent = load_agent("runs/gru")
    inputs = dict(zip(("observations", "action_masks"), positions(agent.game), strict=True))
    exported = onnxruntime.InferenceSession("a.onnx").run(["probabilities"], inputs)[0]
    assert exported == pytest.approx(agent.probabilities(*inputs.values()), abs=1e-5)
    assert str(ROOT).encode() not in Path("a.onnx").read_bytes()


def test_a_stored_module_is_imported_only_with_consent(dice, monkeypatch):
    monkeypatch.delitem(sys.modules, "own_code")
    command = ["eval", SAMPLES / "v3" / "module_run", "--games", 2]
    assert "--trust-code or --import own_code:" in dice(*command, status=2).err
    assert "own_code" not in sys.modules
    dice(*command, "--trust-code")


def test_a_module_that_returns_nan_is_reported_and_not_played():
    agent = SelfPlayPPO(own_config(own_code.Awkward)).agent()
    agent.module.heads.bias.data[3] = torch.nan
    with pytest.raises(AgentError, match="NaN"):
        play_match(agent.game, agent, "random", 2)


@pytest.mark.slow
def test_a_module_that_would_not_export_truly_is_refused(tmp_path):
    with pytest.raises(ValueError, match="differs from it"):
        export_onnx(SelfPlayPPO(own_config(own_code.Noisy)).agent(), tmp_path / "a.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["ppo.network=nowhere:Net"], "ppo.network: cannot import nowhere:Net"),
        (["ppo.network=own_code:NeverCalls"], "not a subclass of torch.nn.Module"),
        (["ppo.network=own_code:ColumnValues"], "here [[5, 61], [5]], not [[5, 61], [5, 1]]"),
        (["ppo.network=own_code:Empty"], "no parameters"),
        (["ppo.network=own_code:Remembering"], "keeps state between calls"),
        (["ppo.network=own_code:TimeFirst"], "mixes the rows of a batch"),
        (["ppo.network=own_code:Awkward", "ppo.network_kwargs.depth=2"], "'depth'"),
        (["ppo.network=own_code:Awkward", "selfplay.central_critic=true"], "set it to false"),
        (["ppo.network_kwargs.width=2"], "a network of your own"),
        (["algorithm=own_code:Awkward"], "lacks iterate, agent"),
        (["algorithm=ppo"], "my_module:MyAlgorithm"),
        (["evaluation.best_by=exploitability"], "needs evaluation.exploitability"),
    ],
)
def test_code_that_cannot_serve_is_refused_before_the_folder_is_made(settings, message, dice):
    assert message in dice("train", "bluffers_quick", "--set", *settings, status=2).err
    assert not Path("runs").exists()


@pytest.mark.parametrize("options", [{}, {"raise_rule": "face_first"}, {"aces": "wild_high"}])
def test_a_sequence_model_gets_the_bids_in_the_order_that_they_were_made(options):
    env, generator = make_env("bluffers", num_players=3, **options), np.random.default_rng(0)
    short, whole = BidSequence(env.game, 2), BidSequence(env.game)
    while (view := env.view()).to_move is not None:
        seen = torch.tensor(env.last()[0]["observation"])[None]
        made = [
            (env.action_id(f"bid {bid.quantity}x{bid.face}"), -1 if bid.seat == view.seat else 1)
            for bid in view.bids
        ]
        for layer in (short, whole):
            found = list(zip(*(part[0].tolist() for part in layer(seen)), strict=True))
            assert found == ([(env.action_id("call"), 0)] * layer.length + made)[-layer.length :]
        env.step(random_action(env, generator))


@pytest.mark.parametrize("ppo", [{}, BY_FACE])
def test_a_loss_gets_the_games_own_terms_row_by_row(ppo):
    class Checked(SelfPlayPPO):
        checks = 0

        def loss(self, batch):
            seen, masks = batch.observations, batch.action_masks
            direct = self.policy.get_distribution(seen, masks).distribution.probs
            assert torch.allclose(batch.log_policy.softmax(dim=1), direct, atol=1e-5)
            assert masks.gather(1, batch.actions[:, None]).all()
            if self.checks == 0:  # the weights are still those that played
                taken = batch.log_policy.gather(1, batch.actions[:, None])[:, 0]
                assert torch.allclose(taken, batch.old_log_probs, atol=1e-5)
                assert torch.allclose(batch.returns - batch.values, batch.advantages, atol=1e-5)
            self.checks += 1
            return super().loss(batch)

    config = tiny_config(ppo=ppo | {"normalize_advantage": False}, precision="float32")
    model = Checked(config).learn(1024)
    assert model.checks > 4
    assert same_weights(model.agent(), SelfPlayPPO(config).learn(1024).agent())


def test_a_loss_changes_what_is_learnt_and_the_run_remembers_its_algorithm(dice):
    class Counter(BaseCallback):
        def _on_step(self):
            self.logger.record("mine/note", "=1+1")
            return True

    config = tiny_config(ppo={"learning_rate": 0.02})
    run = train(config, "run", progress=False, algorithm=own_code.NeverCalls, callback=Counter())
    calls = [row["train/calls"] for row in RunFolder(run.path).read_log()]
    assert calls[-1] < calls[0] / 2
    assert RunFolder(run.path).log_rows()[-1]["mine/note"] == "'=1+1"
    assert "rollout/ep_rew_mean" in RunFolder(run.path).read_log()[-1]
    with pytest.raises(ValueError, match="algorithm was 'own_code:NeverCalls'"):
        train(config, "run", resume=True)
    dice("train", "run", "--resume", "--set", "total_steps=4608")
    assert "train/calls" in RunFolder(run.path).read_log()[-1]


def test_a_reward_of_ones_own_reaches_the_seat_that_it_is_for():
    class PaidToCall(SelfPlayPPO):
        def shape_rewards(self, rewards, step):
            rewards[np.arange(len(rewards)), step.seats] += 5 * (step.actions == 60)
            return rewards

    class Flattened(SelfPlayPPO):
        def shape_rewards(self, rewards, step):
            return rewards.sum(axis=1)

    rows = PaidToCall(tiny_config()).learn(512).rollout_buffer
    assert np.array_equal(rows.rewards >= 4, rows.actions == 60)
    with pytest.raises(ValueError, match=r"shape \(64, 2\)"):
        Flattened(tiny_config()).learn(512)


def test_exploitability_is_logged_and_can_pick_the_best(tmp_path):
    evaluation = {"games": 4, "every": 1024, "exploitability": True, "best_by": "exploitability"}
    config = tiny_config(
        env=ONE_DIE | {"num_sides": 3}, evaluation=evaluation, ppo={"learning_rate": 0.05}
    )
    folder = RunFolder(train(config, tmp_path, progress=False).path)
    rows = [row for row in folder.read_log() if "exploitability/average" in row]
    assert [row["exploitability_is_exact/average"] for row in rows] == [1] * 4
    assert rows[-1]["exploitability/last"] != rows[-1]["exploitability/average"]
    soundest = min(rows, key=lambda row: row["exploitability/average"])
    assert read_archive(folder.best, "checkpoint")["steps"] == soundest["time/total_timesteps"]


@both_games
@pytest.mark.parametrize("threads", [1, 2])
def test_the_batch_shows_all_that_the_environment_does(name, threads):
    options = {"num_players": 3} | ({"max_turns": 4} if name == "dwarven" else {"num_dice": 1})
    games, env = (
        make_game(name, **options).batch(3, 5, num_threads=threads),
        make_env(name, 5, **options),
    )
    generator, endings = np.random.default_rng(0), 0
    assert not games.final_observations.any()
    while endings < 3:
        assert np.array_equal(games.state()[0], env.state())
        assert (games.view(0), games.view(0, 2)) == (env.view(), env.view("player_2"))
        actions = games.random_actions(generator)
        ended = np.logical_or(*games.step(actions)[1:])
        env.step(actions[0])
        assert np.array_equal(games.final_observations.any(axis=(1, 2)), ended)
        if ended[0]:
            assert np.array_equal(games.final_observations[0].ravel(), env.state())
            endings += 1
            env.reset()
    with pytest.raises(ValueError, match="index must be"):
        games.view(3)


@pytest.mark.parametrize("threads", [1, 3])
def test_every_game_gets_its_own_final_observations(threads):
    games = make_game("bluffers", num_dice=1).batch(50, 0, num_threads=threads)
    generator, endings = np.random.default_rng(0), 0
    for _ in range(10):
        actions, unrestarted = games.random_actions(generator), copy.deepcopy(games.engine)
        unrestarted.step(unrestarted.all_rows, actions)
        rows = np.flatnonzero(games.step(actions)[1])
        assert np.array_equal(games.final_observations[rows], unrestarted.observe_all(rows))
        endings += len(rows)
    assert endings > 50


def test_the_rollout_buffer_needs_no_torch_and_checks_its_input():
    script = "import sys; from dice_training import RolloutBuffer; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
    buffer = RolloutBuffer(2, 3)
    buffer.add([0, 1], [2, 0], notes=np.array([[1, 2], [3, 4]]))
    for mistake in [
        lambda: buffer.add([0, 2], [0, 0]),
        lambda: buffer.add([0], [3]),
        lambda: buffer.add([0], [0], rewards=[1]),
        lambda: buffer.pay(np.zeros(2), np.zeros(2, bool)),
        lambda: buffer.advantages(np.zeros((2, 1)), 1, 1),
    ]:
        with pytest.raises(ValueError):
            mistake()
    assert buffer.notes.tolist() == [[1, 2], [3, 4]]


def test_the_one_file_ppo_is_short_and_uses_only_public_names():
    source = (ROOT / "examples" / "selfplay_ppo.py").read_text()
    assert len(source.splitlines()) <= 150
    assert not re.search(r"from dice_\w+\.|\._[a-z]", source)


@pytest.mark.slow
def test_a_module_that_reads_the_history_is_exported_as_it_is(forget_gru, tmp_path):
    env = {"num_dice": 2, "history": 8, "memory": True}
    agent = SelfPlayPPO(own_config("own_network:BidGRU", env=env)).agent()
    export_onnx(agent, tmp_path / "a.onnx")
    seen = positions(agent.game, 8, 30)
    assert seen[0][:, agent.game.layout["past_hands"]].any()
    inputs = dict(zip(("observations", "action_masks"), seen, strict=True))
    exported = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, inputs)[0]
    assert exported == pytest.approx(agent.probabilities(*seen), abs=1e-5)
