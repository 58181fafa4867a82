"""`dice score`: its figures, its intervals, its files and its provenance."""

import csv
import hashlib
import io
import json
import re
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import psutil
import pytest

from dice_envs import AgentError, Player, make_bot, make_game
from dice_envs.runtime.sampling import sample
from dice_training import exploitability, load_agent, play_match, score
from dice_training.games.record import NEWEST_VERSION
from dice_training.scores import jobs
from dice_training.scores.contestants import ReadyAgent
from dice_training.scores.results import Outcome, agent_score, score_difference
from dice_training.scores.suites import game_to_play, load_suite
from dice_training.storage.archive import read_archive, write_archive
from dice_training.storage.progress import STEPS, write_rows
from dice_training.storage.run_folder import RunFolder
from dice_training.wording import percent, percent_span, points
from helpers import DICE, SAMPLES

SUITE = """
game: bluffers
env: {num_dice: 2}
games: 60
scenarios:
  duel: {opponents: probabilistic}
  three: {opponents: [counter, trapper]}
"""
ALONE = ["--processes", 1]
QUICK = [*ALONE, "--games", 6, "--exploiter-games", 0]
RUN = SAMPLES / "v1" / "bluffers_run"


@pytest.fixture
def suite(tmp_path):
    (path := tmp_path / "small.yaml").write_text(SUITE)
    return path


class Copy:
    """It has an agent's policy, and draws its moves by itself, so that its games differ."""

    def __init__(self, agent, seed):
        self.agent, self.random = agent, np.random.default_rng(seed)

    def probabilities(self, observations, action_masks):
        policy = self.agent.probabilities(observations, action_masks)
        return np.eye(policy.shape[1])[sample(policy, self.random.random(len(policy)))]


class Lowest(Player):
    def act(self, view, legal):
        return legal[0]


class Moody(Player):
    seen = 0

    def observe(self, mover, action, view):
        self.seen += 1

    def act(self, view, legal):
        return legal[self.seen % len(legal)]


def stored_run(path, seed=0, **selfplay):
    run = RunFolder(shutil.copytree(RUN, path))
    content = read_archive(run.latest, "checkpoint")
    content["config"]["seed"] = seed
    content["config"]["selfplay"] |= selfplay
    content["actor"][-1][1][-1] += seed  # so that the seeds differ in how often they call
    write_archive(run.latest, "checkpoint", content)
    write_rows(run.log_file, [{STEPS: 128, "eval/random": 0.5}])
    return path


def test_a_scenario_is_the_match_that_its_seed_gives_however_it_is_cut_up(suite, monkeypatch):
    monkeypatch.setattr(jobs, "GAMES_IN_A_BATCH", 25)
    done = []
    result = score("bluffer", suite, processes=1, progress=done.append)
    (agent,), scores = result.agents, []
    for found, about in zip(agent.scenarios, result.suite["scenarios"], strict=True):
        game = make_game("bluffers", **about["options"])
        match = play_match(game, "bluffer", about["opponents"], about["games"], about["seed"])
        assert (found.win_rate, *found.interval) == pytest.approx((match.win_rate, *match.interval))
        scores.append((match.win_rate - 1 / game.num_players) / (1 - 1 / game.num_players))
    assert agent.interval[0] < agent.score == pytest.approx(np.mean(scores))
    assert agent.score < agent.interval[1]
    assert (done == sorted(done), done[-1]) == (True, 1)


def test_an_even_share_scores_0_and_a_pair_gets_a_sentence(suite):
    suite.write_text(SUITE.replace("probabilistic", "counter").replace("trapper", "counter"))
    result = score(["random", "counter", "counter"], suite, processes=1)
    assert [each.agent for each in result.agents] == ["random", "counter", "counter (2)"]
    assert result.agents[1].score == pytest.approx(0)
    worse, _, same = result.differences
    assert worse.difference == pytest.approx(result.agents[0].score)
    assert worse.interval[0] < worse.difference < worse.interval[1] < 0
    assert worse.verdict.startswith("counter is better than random by")
    assert same.interval[0] < same.difference == 0 < same.interval[1]
    assert same.verdict.startswith("The games cannot tell counter from counter (2)")


@pytest.mark.parametrize(("seeds", "spread"), [(1, 0), (3, 0.05)])
def test_intervals_cover_the_truth(seeds, spread, suite):
    """Half of the sets of rolls decide their games, whoever plays."""
    chosen, random = load_suite(suite).adjusted(600, None, None), np.random.default_rng(0)
    seats = [ReadyAgent(None, None, None, False, frozenset())] * 2
    counts = dict.fromkeys(["moves", "fallback_moves", "invalid_replies", "unfinished"], 0)

    def run(rolls, strength):
        rate = strength + random.normal(0, spread)
        shares = (np.where(each < 0, random.random(600) < rate, each) for each in rolls)
        return Outcome("", seats, [[counts | {"shares": each}] for each in shares], None)

    def deal(players):
        lucky = np.eye(players)[random.integers(players, size=600 // players)]
        return np.where(random.random((len(lucky), 1)) < 0.5, lucky, -1).ravel()

    covered = []
    for _ in range(400):
        rolls = deal(2), deal(3)
        first, second = ([run(rolls, rate) for _ in range(seeds)] for rate in (0.6, 0.5))
        pair = [agent_score(chosen, "", runs, False) for runs in (first, second)]
        found = pair[0].interval, score_difference(chosen, pair, first, second).interval
        truths = (0.1 + 0.2) / 2, (0.1 + 0.075) / 2
        covered.append([low < x < high for (low, high), x in zip(found, truths, strict=True)])
    assert all(0.925 < rate <= (0.98 if seeds == 1 else 1) for rate in np.mean(covered, axis=0))


@pytest.mark.slow
def test_two_copies_of_an_agent_are_seldom_called_different(suite):
    suite.write_text(SUITE.replace("[counter, trapper]", "trapper"))
    bot, different = make_bot("bayesian", make_game("bluffers", num_dice=2)), 0
    for seed in range(200):
        (found,) = score([bot, Copy(bot, seed)], suite, seed=seed, processes=1).differences
        different += "is better" in found.verdict
    assert different <= 14


@pytest.mark.slow
def test_the_number_of_processes_changes_nothing(suite, tiny_run):
    suite.write_text(SUITE + "  slow: {opponents: profiler, games: 70}\nexploiter: {games: 3}")
    lowest = type("Local", (Player,), {"act": lambda self, view, legal: legal[0]})
    agents = [tiny_run, "bayesian", lowest()]
    alone, shared = (score(agents, suite, processes=n).summary() for n in (1, 2))
    assert alone == shared
    assert alone["agents"][0]["exploiter"]["games"] == 3


def test_players_are_scored_and_start_each_scenario_afresh(suite):
    locked = Lowest()
    locked.lock = threading.Lock()
    with pytest.warns(UserWarning, match="cannot be pickled"):
        result = score([locked, moody := Moody()], suite, games=6, exploiter_games=2, processes=2)
    assert [each.exploiter for each in result.agents] == [None, None]
    about = result.suite["scenarios"][1]
    game = make_game("bluffers", **about["options"])
    match = play_match(game, Moody(), about["opponents"], 6, about["seed"])
    assert (result.agents[1].scenarios[1].win_rate, moody.seen) == (match.win_rate, 0)


def test_the_exploiters_figure_is_that_of_the_command(suite, dice):
    (agent,) = score("bluffer", suite, games=2, seed=5, exploiter_games=8, processes=1).agents
    command = ["exploitability", "bluffer", "--set", "env.num_dice=2", "--seed", 5, "--games", 8]
    found = dice(*command, "--method", "search", "--json").json()
    assert agent.exploiter["win_rate"] == found["best_response_win_rate"] > 0.5
    assert (agent.exploiter["games"], found["details"]["games"]) == (8, 8)
    assert "not allowed with" in dice(*command, "--seconds", 1, status=2).err
    assert "plays no games" in dice(*command, "--method", "bound", status=2).err


@pytest.mark.slow
def test_with_games_the_seed_decides_the_exploitability():
    game = make_game("bluffers", num_players=3, num_dice=1)
    first, again, other = (exploitability(game, "bluffer", games=20, seed=n) for n in (0, 0, 1))
    assert first == again != other
    assert {"bayesian bot", "belief search", "trained exploiter"} < first.details["tried"].keys()
    assert exploitability(game.with_options(num_players=2), "bluffer", games=1).exact


def test_a_run_gets_its_own_table_and_no_score_where_it_cannot_play(suite, tiny_run, dice):
    own = dice("score", tiny_run, *QUICK, "--json").json()["suite"]
    assert (own["name"], own["scenarios"][0]["options"]["num_dice"]) == ("bluffers-custom", 2)
    result = dice("score", tiny_run, "bluffer", "--suite", suite, *QUICK, "--json").json()
    network, bot = result["agents"]
    assert (network["score"], network["interval"], result["differences"]) == (None, None, [])
    assert [each["win_rate"] is None for each in network["scenarios"]] == [False, True]
    assert bot["score"] is not None
    assert "cannot play 1 of the scenarios" in dice("score", tiny_run, "--suite", suite, *QUICK).out
    assert (
        "cannot play dwarven-3p-v1"
        in dice("score", tiny_run, "--suite", "dwarven-3p", status=2).err
    )


def test_only_a_shipped_suite_as_it_ships_is_standard():
    shipped = load_suite("dwarven-2p")
    assert shipped.adjusted(3600, shipped.seed, 0).is_standard
    for changes, reason in {
        (100, None, None): "each scenario had 100 games",
        (None, 1, None): "the seed was 1, not",
        (None, None, 2): "the exploiter had 2 games, not",
    }.items():
        (departure,) = (changed := shipped.adjusted(*changes)).departures
        assert departure.startswith(reason)
        assert not changed.is_standard


@pytest.mark.slow
def test_a_page_says_what_a_reader_needs_to_cite_it(tmp_path):
    scores = score("greedy", "dwarven-3p", games=3, exploiter_games=3, processes=1)
    scores.save(tmp_path / "page.html")
    page, found = (tmp_path / "page.html").read_text(), scores.agents[0].exploiter
    for words in (
        "not standard: each scenario had 3 games",
        "even share 33.3%",
        f"{found['method']}, {found['games']} games",
        "is a lower bound",
        f"version {scores.provenance['version']}, suite dwarven-3p-v1 (not standard)",
    ):
        assert words in page
    del scores.suite["departures"]  # as in a pickle of release 0.2.0
    assert "(not standard)" in str(scores)


def test_the_baselines_stand_under_a_score_and_in_its_plot(dice, tmp_path):
    command = "score", "bluffer", "--suite", "bluffers-2p", *ALONE, "--games", 6
    result = dice(*command, "--exploiter-games", 2, "--json", "--out", "page.html").json()
    names = ["bayesian", "pretrained-v3", "pretrained-v3 with memory"]
    assert [each["agent"] for each in result["baselines"]] == names
    text, page = dice(*command, "--exploiter-games", 0).out, (tmp_path / "page.html").read_text()
    for each in result["baselines"]:
        assert re.search(rf"baseline: {each['agent']} +{each['score']:.3f}", text)
        assert f"baseline: {each['agent']}" in page
    figure = score("bluffer", "bluffers-2p", games=6, exploiter_games=2, processes=1).figure()
    labels = {each.get_text().replace("\n", " ") for each in figure.axes[-1].get_legend().texts}
    assert labels == {"[1]", *names}


def test_the_stored_baseline_is_what_the_bot_scores_and_is_not_shown_twice():
    scores = score("bayesian", "bluffers-1die", processes=1)
    (played,), stored = scores.agents, scores.baselines[0]
    assert stored["score"] == pytest.approx(played.score, abs=1e-4)
    assert stored["exploiter"]["win_rate"] == pytest.approx(played.exploiter["win_rate"], abs=1e-4)
    assert "baseline: bayesian" not in str(scores)


@pytest.mark.parametrize("wins", range(1, 2000, 202))
def test_text_and_pages_round_a_half_alike_and_rivals_sum_to_a_hundred(wins):
    rate = wins / 2000
    assert percent(rate) == percent_span((rate, rate)).partition("–")[0] + "%"
    assert round(float(points(rate)) + float(points(1 - rate)), 1) == 100


def test_a_sweep_is_scored_by_group_and_what_it_trained_against_is_marked(tmp_path, dice):
    for seed in range(2):
        stored_run(tmp_path / "sweep" / f"a{seed}", seed, partners={})
        stored_run(tmp_path / "sweep" / f"b{seed}", seed, partners={"trapper": 0.1, "counter": 0})
    result = dice("score", "sweep", *QUICK, "--json").json()
    plain, partnered = result["agents"]
    assert plain["score"] == pytest.approx(np.mean([each["score"] for each in plain["runs"]]))
    assert (len(partnered["runs"]), len(result["provenance"]["agents"])) == (2, 4)
    assert "The seeds cannot tell" in result["differences"][0]["verdict"]
    marks = [
        [s["name"] for s in each["scenarios"] if s["trained_against"]] for each in result["agents"]
    ]
    assert marks == [[], ["trapper"]]


def test_options_may_add_to_the_observation_and_may_not_change_a_scenario(suite, dice):
    command = ["score", "bluffer", "--suite", suite, *QUICK, "--json"]
    plain = dice(*command).json()
    assert (
        "would change the scenario 'duel'"
        in dice(*command, "--set", "env.num_dice=3", status=2).err
    )
    assert "no option 'memry'" in dice(*command, "--set", "env.memry=true", status=2).err
    chosen = dice("score", "bluffer", "--set", "env.num_players=3", *QUICK, "--json").json()
    assert chosen["suite"]["name"] == "bluffers-3p-v1"

    shown = dice(*command, "--set", "env.memory=true").json()
    assert shown["provenance"]["agents"][0]["observation_options"] == {"memory": True}
    assert (shown["agents"], shown["suite"]) == (plain["agents"], plain["suite"])
    own = make_game("bluffers", num_dice=1, history=8)
    carried = game_to_play(make_game("bluffers", num_players=3), own, {})
    assert carried.options == replace(own.options, num_dice=5, num_players=3)


class Peeking(Player):
    def act(self, view, legal):
        return legal[-bool(view.memory or len(view.past_moves) > 2)]


@pytest.mark.parametrize(
    "opponent",
    ["pretrained", f"{__name__}:Peeking", pytest.param("adaptive", marks=pytest.mark.slow)],
)
def test_what_an_agent_is_shown_does_not_reach_its_opponents(opponent, suite):
    table = "game: bluffers\nenv: {num_dice: 3, history: 2, num_players: 3}\ngames: 30\n"
    suite.write_text(table + f"scenarios:\n  duel: {{opponents: '{opponent}'}}")
    scores = [
        score("bluffer", suite, options=options, processes=1).agents
        for options in ({}, {"memory": True, "history": 9}, {"history": 0})
    ]
    assert scores[0] == scores[1] == scores[2]


WAITS = """
import os, pathlib, time
from dice_envs import Player

class Waits(Player):
    def act(self, view, legal):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        time.sleep(600)
"""


@pytest.mark.slow
def test_the_workers_stop_with_a_command_that_nobody_has_waited_for(suite, tmp_path):
    (tmp_path / "waits.py").write_text(WAITS)
    command = [*DICE, "score", "waits:Waits", "--suite", suite, "--processes", "2"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while len(files := list(tmp_path.glob("*.pid"))) < 2:
            assert process.poll() is None
            time.sleep(0.05)
        workers = [psutil.Process(int(file.stem)) for file in files]
        process.terminate()
        deadline = time.monotonic() + 60
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                while worker.status() != psutil.STATUS_ZOMBIE:
                    assert time.monotonic() < deadline
                    time.sleep(0.05)


def test_the_commands_say_just_which_agents_played(tiny_run, dice):
    latest = RunFolder(tiny_run).latest
    origin = {"steps": 4096, "sha256": hashlib.sha256(latest.read_bytes()).hexdigest()}
    for command in (
        ["eval", tiny_run, "--against", "random", "--games", 2],
        ["tournament", tiny_run, "random", "--games", 2],
        ["exploitability", tiny_run, "--method", "search", "--games", 1],
        ["score", tiny_run, *QUICK],
    ):
        made = dice(*command, "--json").json()["provenance"]
        assert (made["version"], made["game_version"]) == (version("dice-envs"), 0)
        assert made["agents"][0].items() >= origin.items()
    named = dice("eval", "pretrained", "--against", "greedy", "--games", 1, "--json").json()
    assert named["provenance"]["agents"][0]["name"] == f"pretrained-v{NEWEST_VERSION}"


def test_a_network_in_python_moves_between_tables(suite):
    network = load_agent("pretrained-v1", make_game("bluffers"))
    (agent,) = score(network, suite, games=3, processes=1).agents
    assert [each.trained_elsewhere for each in agent.scenarios] == [True, True]


def test_an_interrupted_score_goes_on(suite, tmp_path, monkeypatch, caplog):
    def interrupt(done):
        if done > 0.6:
            raise KeyboardInterrupt

    monkeypatch.setattr(jobs, "GAMES_IN_A_BATCH", 12)
    whole, file = score("bluffer", suite, processes=1), tmp_path / "saved.jsonl"
    with pytest.raises(KeyboardInterrupt):
        score("bluffer", suite, processes=1, save_to=file, progress=interrupt)
    first, *rest = file.read_text().splitlines()
    damaged = first.replace('"unfinished":0', '"unfinished":1')
    file.write_bytes("\r\n".join([damaged, *rest, first[:50]]).encode("utf-8-sig"))
    with pytest.warns(UserWarning, match="line 1 is damaged"):
        assert score("bluffer", suite, processes=1, save_to=file) == whole
    assert f"{len(rest)} of the 10 parts" in caplog.text
    assert len(file.read_text().splitlines()) == 10 + 2
    with pytest.warns(UserWarning, match="line 1 is damaged"):
        other = score({"bluffer": "random"}, suite, processes=1, save_to=file)
    assert other.agents[0].score < whole.agents[0].score


def test_a_player_goes_on_from_its_last_game(suite, tmp_path):
    asked = []

    class Paid(Player):
        limit = None

        def act(self, view, legal):
            asked.append(view)
            return legal[0] if len(asked) != self.limit else "nonsense"

    def run(**options):
        asked.clear()
        return score(Paid(), suite, games=6, processes=1, **options), len(asked)

    whole, moves = run()
    Paid.limit = moves - 1
    with pytest.raises(AgentError):
        run(save_to=tmp_path / "saved.jsonl")
    again, moves_again = run(save_to=tmp_path / "saved.jsonl")
    assert again == whole
    assert 0 < moves_again < moves / 3


def test_a_stored_score_file_is_counted(suite, tmp_path, monkeypatch):
    file = shutil.copy(SAMPLES / "v1" / "score.jsonl", tmp_path)
    whole = score("counter", suite, processes=1)
    monkeypatch.delattr(jobs.MatchJob, "run")
    assert score("counter", suite, processes=1, save_to=file) == whole


def test_the_page_comes_with_its_figure_and_data_and_names_stay_text(suite, tmp_path, dice):
    name = "=<b>$x^$"
    result = score({name: "bluffer", "b": "random"}, suite, games=6, processes=1)
    result.save(tmp_path / "paper.html")
    page = (tmp_path / "paper.html").read_text()
    assert "=&lt;b&gt;" in page
    assert "<b>$" not in page
    assert (tmp_path / "paper-figure.pdf").read_bytes().startswith(b"%PDF")
    stored = json.loads((tmp_path / "paper-data.json").read_text())
    rows = list(csv.DictReader(io.StringIO((tmp_path / "paper-data.csv").read_text())))
    assert [row["scenario"] for row in rows] == ["overall", "duel", "three"] * 2
    assert (rows[0]["agent"], float(rows[0]["score"])) == (f"'{name}", stored["agents"][0]["score"])
    out = dice("score", "bluffer", "--suite", suite, *QUICK, "--csv", "--out", "paper.html").out
    assert out == (tmp_path / "paper-data.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name at least one agent"),
        (["random"], "--game"),
        (["bayesain", "--suite", "bluffers-2p"], "did you mean 'bayesian'"),
        (["random", "--suite", "bluffers-2p", "--game", "dwarven"], "not Dwarven Dice"),
        (["greedy", "--games", 0], "games must be"),
        (["greedy", "--processes", 0], "processes must be"),
        (["greedy", "--list"], "only lists"),
        (["greedy", "--out", "page.pdf"], "must end in .html"),
        (["greedy", "--out", "notes.html"], "notes-data.csv exists already"),
        (["greedy", "--save", "notes-data.csv"], "is not a saved score"),
    ],
)
def test_a_mistake_is_refused_before_any_game(arguments, message, dice, tmp_path):
    (notes := tmp_path / "notes-data.csv").write_text("mine")
    assert message in dice("score", *arguments, status=2).err
    assert notes.read_text() == "mine"


def test_results_print_as_the_commands_print_them(dice):
    game, one_die = (
        make_game("bluffers", num_dice=1),
        ["--game", "bluffers", "--set", "env.num_dice=1"],
    )
    scores = score("bluffer", env=game, games=4, processes=1)
    assert f"{scores}\n" == dice("score", "bluffer", *one_die, "--games", 4).out
    assert str(exploitability(game, "bluffer")) in dice("exploitability", "bluffer", *one_die).out
    match = play_match(game, "bluffer", "random", 4)
    assert str(match).startswith("4 games, 0 unfinished\nagent ")
    assert percent(match.win_rate) in str(match).splitlines()[2]
