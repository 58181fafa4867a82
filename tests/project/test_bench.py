"""That the benchmark runs. Its figures are for `dice bench` to report, not for tests to judge."""

from dice_training.bench import environments, judging, learning


def test_every_timed_group_reports_figures(dice, monkeypatch):
    monkeypatch.setattr(environments, "BATCH", 8)
    monkeypatch.setattr(environments, "THREADED_BATCH", 8)
    monkeypatch.setattr(judging, "GOAL", 0.5)
    monkeypatch.setattr(learning, "PROFILED_ROLLOUTS", 1)
    groups = ["engines", "vectors", "scaling", "training", "solving", "matches"]
    rows = dice("bench", *groups, "--seconds", 0.01, "--stock-seconds", 0.2, "--json").json()[
        "results"
    ]
    assert len(rows) == 19
    for row in rows:
        assert row.keys() >= {"name", "ours", "peer", "unit", "ratio", "target", "note"}
        assert row["note"] if row["ours"] is None else row["ours"] > 0
