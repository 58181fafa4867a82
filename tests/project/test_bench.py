"""That the benchmark runs. Its figures are for `dice bench` to report, not for tests to judge."""

import pytest

from dice_training.bench import cores, environments, interfaces, jobs, judging, learning, peer


def test_one_group_reports_figures(dice, monkeypatch):
    monkeypatch.setattr(environments, "BATCH", 8)
    monkeypatch.setattr(environments, "THREADED_BATCH", 8)
    rows = dice("bench", "scaling", "--seconds", 0.01, "--json").json()["results"]
    assert min(row["ours"] for row in rows) > 0


@pytest.mark.slow
def test_every_timed_group_reports_figures(dice, monkeypatch):
    monkeypatch.setattr(environments, "BATCH", 8)
    monkeypatch.setattr(environments, "THREADED_BATCH", 8)
    monkeypatch.setattr(interfaces, "SAVED_GAMES", 6)
    monkeypatch.setattr(jobs, "SCRIPT_STEPS", 20)
    monkeypatch.setattr(judging, "GOAL", 0.5)
    monkeypatch.setattr(learning, "SEEDS", [0])
    monkeypatch.setattr(learning, "GAMES", 6)
    monkeypatch.setattr(peer, "PEER_GAMES", 8)
    groups = ["engines", "vectors", "scaling", "training", "solving", "matches", "steps", "files"]
    rows = dice("bench", *groups, "--seconds", 0.01, "--stock-seconds", 0.01, "--json").json()[
        "results"
    ]
    assert len(rows) == 45
    for row in rows:
        assert row.keys() >= {"name", "ours", "peer", "unit", "ratio", "target", "note"}
        assert row["note"] if "%" in row["unit"] else row["ours"] > 0


@pytest.mark.slow
def test_the_ways_to_use_the_cores_are_each_compared_with_one_process(dice, monkeypatch):
    """One real run shows that a run's figures can be read. test_processes.py starts the others."""
    monkeypatch.setattr(learning, "GAMES", 6)
    real = cores._train([], ["total_steps=1", "evaluation.games=2"])
    assert real.speed > 0

    def train(launcher, settings):
        speed = 300 if launcher else 100 if "processes=1" in settings else 200
        return real._replace(speed=speed)

    monkeypatch.setattr(cores, "_train", train)
    rows = dice("bench", "cores", "--json").json()["results"]
    assert [row["ratio"] for row in rows] == [2, None, 3, None]
