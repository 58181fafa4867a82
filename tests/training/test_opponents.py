"""Who the learner plays against, and who judges it."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from dice_envs import Mixture, Population, trust_code
from dice_training import SelfPlayPPO, load_agent, load_config, make_config, play_match, train
from dice_training.selfplay.opponents import SELF, Opponents
from dice_training.storage.run_folder import RunFolder
from helpers import BY_FACE, same_weights, tiny_config, uniform_actor

FOUR = {"num_players": 4, "num_dice": 2}
GAMES = np.arange(20_000)


def seated(**selfplay):
    opponents = Opponents(tiny_config(env=FOUR, selfplay=selfplay), len(GAMES), [])
    opponents.seat(GAMES, np.random.default_rng(0))
    return opponents


def test_opponents_come_in_their_shares_and_the_learner_takes_any_one_seat():
    opponents = seated(bots={"random": 0.2}, population=0.5, mixed_seats=0)
    shares = np.bincount(opponents.seats.max(axis=1) - SELF) / len(GAMES)
    assert shares == pytest.approx([0.3, 0.2, 0.5], abs=0.015)
    is_own = opponents.seats[opponents.seats.max(axis=1) > SELF] == SELF
    assert (is_own.sum(axis=1) == 1).all()
    assert is_own.mean(axis=0) == pytest.approx(0.25, abs=0.015)


@pytest.mark.parametrize("mixed", [0, 0.3, 1])
def test_in_a_mixed_game_each_seat_draws_its_own_opponent(mixed):
    opponents = seated(bots={"random": 0.25}, population=0.75, mixed_seats=mixed)
    seats, members = (
        each[opponents.seats != SELF].reshape(-1, 3)
        for each in (opponents.seats, opponents.members)
    )
    assert np.mean(members[:, 0] != members[:, 1]) == pytest.approx(mixed, abs=0.015)
    assert np.mean(seats[:, 0] != seats[:, 1]) == pytest.approx(mixed * 0.375, abs=0.015)
    assert seats.mean() == pytest.approx(0.75, abs=0.015)


def test_the_snapshots_that_the_learner_loses_to_come_most_often():
    config = tiny_config(selfplay={"pool_share": 0.5, "pool_size": 2})
    random, opponents = np.random.default_rng(0), Opponents(config, len(GAMES), [])
    for _ in range(2):
        opponents.add_snapshot(SelfPlayPPO(config).agent().actor_layers)
    opponents.seat(GAMES, random)
    loses = (opponents.seats == 1).any(axis=1, keepdims=True)
    opponents.record(GAMES, ((opponents.seats == SELF) != loses).astype(float))
    wins, games = Counter(), Counter()
    for _ in range(2):  # the second call finds nothing new
        opponents.move_results_to(wins, games)
    assert games == {"pool": (opponents.seats != SELF).any(axis=1).sum()}
    assert wins["pool"] / games["pool"] == pytest.approx(0.5, abs=0.02)
    opponents.seat(GAMES, random)
    alone, easy, hard = np.bincount(opponents.seats.max(axis=1) - SELF) / len(GAMES)
    assert alone == pytest.approx(0.5, abs=0.02)
    assert hard > 10 * easy


def test_a_member_plays_its_own_seat_for_its_whole_game():
    class Spy(Population):
        def probabilities_of(self, members, observations, action_masks):
            asked.append(members)
            return action_masks / action_masks.sum(axis=1, keepdims=True)

    asked, config = [], tiny_config(env=FOUR, selfplay={"mixed_seats": 1})
    collector = SelfPlayPPO(config, [(Spy(), 1)]).learner.collector
    for _ in range(60):
        before, movers = collector.opponents.members.copy(), collector.engine.movers(np.arange(64))
        step, _ = collector.step(uniform_actor(collector), describe=True)
        theirs = ~step.learners[np.arange(64), movers]
        assert np.array_equal(asked[-1], before[np.arange(64), movers][theirs])
        is_new = (collector.opponents.members != before).all(axis=1)
        assert np.array_equal(is_new, step.terminated)
    assert collector.games_finished > 64


@pytest.mark.parametrize(("reward", "lowest"), [("win", -1 / 3), ("rank", -1)])
def test_a_game_ends_when_the_learner_is_out_and_it_is_paid_then(reward, lowest):
    selfplay = {"bots": {"probabilistic": 1}, "by_round": False}
    config = tiny_config(env=FOUR | {"reward": reward}, selfplay=selfplay)
    collector, paid = SelfPlayPPO(config).learner.collector, []
    for _ in range(40):
        step, rewards = collector.step(uniform_actor(collector), describe=True)
        dice = collector.engine.states["dice_counts"][:, :4]
        assert (dice[collector.opponents.seats == SELF] > 0).all()
        paid += rewards[step.learners & step.terminated[:, None]].tolist()
    assert np.median(paid) == pytest.approx(lowest)
    assert collector.take_results()["win_rate/probabilistic"] < 0.1


@pytest.mark.parametrize(
    ("shares", "selfplay", "message"),
    [
        ((1, 1, 1), {}, "add up to 3"),
        ((0.7,), {"bots": {"random": 0.2}, "pool_share": 0.2}, "add up to 1.1"),
        ((0.7,), {"population": 0.4}, "add up to 1.1"),
        ((-0.5, 1), {}, "from 0 to 1, not -0.5"),
        ((float("nan"),), {}, "from 0 to 1"),
        (("half",), {}, "from 0 to 1"),
    ],
)
def test_shares_that_are_no_shares_are_refused(shares, selfplay, message):
    config = tiny_config(selfplay=selfplay)
    with pytest.raises(ValueError, match=message):
        SelfPlayPPO(config, [(load_agent("random", config.make_game()), n) for n in shares])


def test_the_default_population_leaves_room_for_the_users_opponents():
    table = {"game": "bluffers", "env": FOUR}
    usual = make_config(table).selfplay.population
    config = make_config(table | {"selfplay": {"partners": {"bayesian": 0.5}}})
    assert config.selfplay.population == pytest.approx(0.5 * usual)
    model = SelfPlayPPO(config, [(Mixture([("random", 1), ("bluffer", 1)]), 0.4)])
    assert model.config.selfplay.population == pytest.approx(0.1 * usual)


@pytest.mark.parametrize(
    ("config", "setting", "message"),
    [
        ("dwarven_quick", "selfplay.population=0.1", "no generated opponents.*greedy, raider"),
        ("dwarven_quick", "evaluation.against=[population]", "evaluation.against: .*population"),
        ("bluffers_quick", "selfplay.population=-0.1", "greater than or equal to 0"),
        ("bluffers_quick", "selfplay={population: 0.6, bots: {random: 0.5}}", "add up to 1.1"),
        ("bluffers_quick", "selfplay.partners.adaptive=0.1", "is a Player.*Name (?!.*adaptive)"),
        ("bluffers_quick", "evaluation.against=[nobody]", "evaluation.against: there is no agent"),
        ("bluffers_quick", "selfplay.max_idle_turns=8", "Dwarven Dice only"),
    ],
)
def test_an_opponent_that_cannot_serve_is_refused_before_any_work(
    config, setting, message, tmp_path
):
    with pytest.raises(ValueError, match=message):
        train(load_config(config, [setting]), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_any_agent_can_be_a_partner_or_a_judge_and_each_is_logged(tiny_run, dice):
    shutil.copytree(tiny_run, "_r$1$")
    partners = {"pretrained": 0.2, "_r$1$": 0.2, "bayesian": 0.2, "own_code:caller": 0.2}
    against = ["pretrained", "_r$1$", "population", "own_code:caller"]
    config = tiny_config(
        env={"num_dice": 2},
        total_steps=1024,
        selfplay={"partners": partners, "population": 0.1},
        evaluation={"against": against, "games": 4},
    )
    Path("c.yaml").write_text(config.to_yaml())
    whole = load_agent(train(config, "whole", progress=False).path)
    logged = {key for row in RunFolder(Path("whole")).read_log() for key in row}
    names = ("pretrained", "_r$1$", "bayesian", "caller", "population")
    assert {f"rollout/win_rate/{name}" for name in names} | {"rollout/unfinished"} <= logged
    assert {f"eval/{name}" for name in against} <= logged

    # The run's own config is a stored file, which may not call a function unasked.
    dice("train", "c.yaml", "--out", "parts", "--set", "time_limit=1e-9")
    resume = ["train", "parts", "--resume", "--set", "time_limit=null"]
    assert "names own_code:caller" in dice(*resume, status=2).err
    dice(*resume, "--trust-code")
    assert same_weights(load_agent("parts"), whole)


def test_a_zip_may_not_call_a_function_that_it_names(tmp_path):
    SelfPlayPPO(tiny_config(selfplay={"partners": {"own_code:caller": 0.5}})).save(tmp_path / "a")
    with pytest.raises(ValueError, match="trust_code"):
        SelfPlayPPO.load(tmp_path / "a")
    with trust_code():
        assert (
            SelfPlayPPO.load(tmp_path / "a").learner.collector.opponents.fixed[0].name == "caller"
        )


def test_a_finished_run_says_how_it_stands_against_every_bot(dice):
    config = tiny_config(env={"num_dice": 2}, total_steps=512, evaluation={"games": 200})
    Path("c.yaml").write_text(json.dumps(config.model_dump()))
    lines = dice("train", "c.yaml").err.splitlines()
    start = lines.index("Against each bot, over 200 games, where an even share is 50.0%:")
    assert [line.split()[0] for line in lines[start + 1 : start + 5]] == [*config.make_game().bots]
    assert lines[start + 4].endswith("BELOW an even share")


@pytest.mark.slow
def test_the_population_teaches_what_self_play_does_not():
    def win_rate(population):
        ppo = BY_FACE | {"net_arch": [16, 16], "n_envs": 1024, "batch_size": 2048, "n_steps": 16}
        # So short a run would hardly learn under the defaults' regularisation.
        ppo |= {"ent_coef": 0.04, "final_ent_fraction": 0.1, "barrier_coef": 0, "gae_lambda": 0.6}
        selfplay = {"population": population, "uneven_starts": 0, "magnet_coef": 0.05}
        selfplay |= {"averaging_rate": 0.1}
        values = {"ppo": ppo, "selfplay": selfplay, "env": {"num_players": 6}}
        agent = SelfPlayPPO(make_config({"game": "bluffers"} | values)).learn(1_200_000).agent()
        return play_match(agent.game, agent, "probabilistic", 600).win_rate

    assert win_rate(0.8) > max(0.25, win_rate(0) + 0.1)
