"""Every example in the README, the docs and examples/ runs."""

import io
import re
import runpy
import shlex
import sys
from collections import Counter

import numpy as np
import pytest

import dice_training
from dice_training.cli import COMMANDS
from helpers import ROOT, TINY
from stand_in import chat_server

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
SCRIPTS = sorted(ROOT.glob("examples/*.py"))
# These pages train many runs or write reports, and these scripts use other libraries' trainers.
SLOW = {"evaluation", "experiments", "own", "reports", "scores", "training", "tutorial"}
SLOW |= {"maskable_ppo", "unmasked_ppo", "with_tianshou", "with_torchrl", "snapshot_pool", "psro"}
SLOW |= {"config", "libraries", "masked_dqn", "with_open_spiel", "nfsp"}
SMALL_ARGUMENTS = {"psro": ["2"], "with_open_spiel": ["60", "3", "2"], "nfsp": ["3e5"]}
SMALL_RUN = {"total_steps": 1024, "evaluation.games": 4, **{f"ppo.{k}": v for k, v in TINY.items()}}
SHORTER = {
    "eval": ["--games", "2"],
    "tournament": ["--games", "2"],
    "score": ["--games", "2", "--exploiter-games", "0", "--processes", "1"],
    "exploitability": ["--seconds", "0.1", "--method", "bound"],
    "report": ["--games", "4", "--seconds", "0.05"],
    "solve": ["--seconds", "0.5"],
    "sweep": ["--seeds", "1"],
    "bench": ["--help"],  # tests/project/test_bench.py runs it
}


@pytest.fixture(autouse=True, scope="module")
def model_server():
    with chat_server():
        yield


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def case(path, *arguments):
    marks = [pytest.mark.slow] if path.stem in SLOW else []
    return pytest.param(
        path, *arguments, marks=marks, id="-".join([path.name, *arguments]).rstrip("-")
    )


@pytest.mark.parametrize("page", [case(page) for page in PAGES])
def test_the_examples_run(page, dice, monkeypatch, own_game):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    for _, name, *rest in (
        shlex.split(line, comments=True) for line in lines if line.startswith("dice ")
    ):
        if name in ("train", "sweep"):
            rest += [
                "--set",
                *(f"{k}={v}" for k, v in SMALL_RUN.items() if f"{k}=" not in str(rest)),
            ]
        if name == "serve" or "--browser" in rest:
            rest += ["--port", "0"]
        is_wide = name == "exploitability" and re.search("dwarven|num_players", str(rest))
        dice(name, *rest, *SHORTER.get(name, [])[: 2 if is_wide else None])
    for block in blocks(page, "yaml"):
        with open("example.yaml", "w") as file:
            file.write(block)
        dice("train", "example.yaml", "--dry-run")
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)


def anchors(page):
    """The anchors that GitHub gives a page's headings. Repeats get the suffixes -1, -2, …"""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)
    return {*counts, *(f"{name}-{n}" for name, count in counts.items() for n in range(1, count))}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_a_place_in_the_manual(name, dice):
    assert f"usage: dice {name}" in dice(name, "--help").out
    assert any(f"dice {name}" in page.read_text() for page in PAGES)


def within(low, high):
    return lambda found: ((low <= found) & (found <= high)).all()


def in_their_intervals(found):
    rate, low, high = found.T
    return len(found) == 2 and ((low <= rate) & (rate <= high) & (low < high)).all()


NUMBER = r" *([-+]?\d+\.?\d*(?:e-?\d+)?) *"
# For each script: a line that it prints, with # for each number, and what holds for all such lines.
CLAIMS = {
    "fine_tuning_data": (r"^[1-9]\d* rows, with a mean reward of#$", within(-1, 1)),
    "information_set_search": (r"^[a-z][\w +]*:#$", lambda v: len(v) > 1 and within(-1, 1)(v)),
    "language_model": (r"of 4 games, with#% fallback moves", within(0, 0)),
    "maskable_ppo": (r"wins#% of 1,000 games against random", within(10, 100)),
    "masked_dqn": (r"mean return# in [1-9]\d* games against random", within(-5, 5)),
    "nfsp": (r"exploitability#", lambda found: found[1, 0] < 0.6 * found[0, 0]),
    "opponent_model": (r"wins#% of 200 games \(#% to#%\)", in_their_intervals),
    "own_bot": (r"wins#% of 6 games against probabilistic", within(0, 100)),
    "own_game": (r"Pig keeps the contract through# random games", within(20, 20)),
    "own_network": (
        r"logits \[#,#\] and values \[#\]",
        lambda v: (v[0, 1], v[0, 0]) == (61, v[0, 2]),
    ),
    "psro": (r"round 2: [^[]*mixture \[###\]", lambda v: abs(v.sum() - 1) < 0.03),
    "selfplay_ppo": (r"wins#%", within(0, 100)),
    "snapshot_pool": (r"wins#% of 6 games against random", within(0, 100)),
    "unmasked_ppo": (r"mean return#", within(-1, 1)),
    "with_open_spiel": (r"wins#% \(#% to#%\) of 6", in_their_intervals),
    "with_tianshou": (r"trained on# steps", within(1, np.inf)),
    "with_torchrl": (r"returns \[#,#(?:,[^\]]*)?\]", within(-1, 1)),
}


def games_of(script):
    return ["bluffers", "dwarven"] if "[GAME]" in script.read_text() else [""]


@pytest.mark.parametrize(("example", "game"), [case(s, g) for s in SCRIPTS for g in games_of(s)])
def test_the_example_scripts_run(example, game, monkeypatch, capsys, own_game):
    def short_match(*arguments, play_match=dice_training.play_match, **settings):
        return play_match(*arguments, **settings | {"games": 6})

    monkeypatch.setattr(dice_training, "play_match", short_match)
    arguments = [game, "2"] * bool(game) + SMALL_ARGUMENTS.get(example.stem, [])
    monkeypatch.setattr(sys, "argv", [example.name, *arguments])
    runpy.run_path(str(example), run_name="__main__")
    pattern, holds = CLAIMS[example.stem]
    found = re.findall(pattern.replace("#", NUMBER), capsys.readouterr().out, re.MULTILINE)
    assert found
    assert holds(np.array(found, float).reshape(len(found), -1)), found


@pytest.mark.slow
@pytest.mark.parametrize(("game", "players", "updates"), [("bluffers", 2, 6), ("dwarven", 3, 60)])
def test_stock_maskable_ppo_learns_to_beat_random(game, players, updates):
    example = runpy.run_path(str(ROOT / "examples" / "maskable_ppo.py"))
    assert example["win_rate"](example["train"](game, updates), game) > 1.35 / players


@pytest.mark.slow
def test_the_exploitability_of_psros_mixture_falls(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["psro.py", "bluffers", "15", "4"])
    runpy.run_path(str(ROOT / "examples" / "psro.py"), run_name="__main__")
    first, *later = map(float, re.findall(r"exploitability ([\d.]+)", capsys.readouterr().out))
    assert min(later) < 0.75 * first
