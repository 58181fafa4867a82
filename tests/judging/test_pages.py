"""Pages and figures stay legible with long names, many metrics and many groups."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from browsing import open_browser
from dice_training import score
from dice_training.evaluation.charts import as_label
from dice_training.experiments.comparison import Comparison
from dice_training.experiments.groups import Group, differences, estimate
from dice_training.figures import heat_map
from dice_training.wording import LONGEST_WORD, parts_of
from layout import layout_faults

LONG = "runs/four_players_population_060_learning_rate_0015/seed_204"
METRICS = ["eval/probabilistic", f"eval/{LONG}", "eval/bluffer", "exploitability/average", "own"]


@pytest.fixture(scope="module")
def comparison():
    def group(n):
        values, ends = (
            np.array([0.1, 0.11, 0.12]) + (0.002 if n == 5 else 0.1) * n,
            np.zeros((3, 2)),
        )
        curves = {metric: [estimate(metric, 10**8, values, ends)] for metric in METRICS}
        settings = {"init_from": LONG, "ppo.learning_rate": n / 10**4, "env.num_players": 4}
        name = " ".join(f"{key}={value}" for key, value in settings.items())
        return Group(name, settings, [0, 1, 2], [], True, curves)

    groups = [*map(group, range(6))]
    found = [each for metric in METRICS for each in differences(metric, groups)]
    return Comparison("bluffers-v0", METRICS, groups, {LONG: "why"}, found, {"algorithm": LONG})


@pytest.fixture(scope="module")
def scores():
    result = score("random", "bluffers-all", games=2, exploiter_games=0, processes=1)
    agents = [replace(result.agents[0], agent=name) for name in (LONG, "probabilistic") * 3]
    (origin,) = result.provenance["agents"]
    origins = {"agents": [origin | {"name": LONG, "sha256": "0123456789abcdef" * 4}]}
    return replace(result, agents=agents, provenance=result.provenance | origins)


def test_a_long_name_breaks_between_its_parts_and_loses_nothing():
    assert parts_of("ppo.learning_rate=1.5e-05") == ["ppo.", "learning_", "rate=", "1.5e-05"]
    assert parts_of("a" * 20) == ["a" * LONGEST_WORD, "a" * (20 - LONGEST_WORD)]
    assert as_label("against runs/first_try", 16) == "against\nruns/first_try"
    assert as_label("runs/first_try", 12) == "runs/first_\ntry"
    assert as_label("_a\x1b$b$", 12) == r" _a \$b\$"


@pytest.mark.slow
def test_the_table_of_differences_is_bold_only_where_the_seeds_can_tell(comparison):
    table = comparison._repr_html_().partition('class="wide differences"')[2]
    rows = [re.findall(r"<td>(.*?)</td>", row, re.DOTALL) for row in table.split("<tr>")[2:8]]
    assert [row[0].split()[0] for row in rows[3:5]] == ["<b>-10.0</b>", "leads"]
    assert "<small>-15.1 to -4.9</small>" in rows[3][0]
    assert [rows[n][3].split()[0] for n in (0, 1, 5)] == [
        "leads",
        "<b>0.100</b>",
        "<span>0.010</span>",
    ]


@pytest.mark.slow
def test_pages_fit_a4_and_a_phone(comparison, scores, tmp_path):
    with open_browser() as browser:
        for name, result in (("comparison.html", comparison), ("scores.html", scores)):
            result.save(tmp_path / name)
            assert layout_faults(browser, (tmp_path / name).read_text("utf-8")) == []
        faulty = '<h1 style="width: 1em; overflow-wrap: anywhere">name</h1><img alt="a" src="">'
        assert {"screen: broken: name", "print: unreadable: a"} <= {*layout_faults(browser, faulty)}


@pytest.mark.slow
def test_no_label_of_a_figure_is_cut_off_or_covers_another(comparison, scores):
    bids = [f"{quantity}×{face}" for quantity in range(4, 8) for face in range(1, 7)]
    crowded = heat_map(np.ones((3, 24)), ["1 × 2"] * 3, bids, "bid", "hand")
    narrow = replace(comparison, metrics=METRICS[1:2])
    for figure in (comparison.figure(), narrow.figure(), scores.figure(), crowded):
        figure.draw_without_rendering()
        drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
        assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) >= 0
        boxes = [each.get_tightbbox() for each in (*figure.axes, *figure.legends)]
        for axes in figure.axes:
            ticks = (
                axes.get_yticklabels(),
                [t for t in axes.get_xticklabels() if not t.get_rotation()],
            )
            for texts in (axes.texts, *ticks):
                extents = [text.get_window_extent() for text in texts]
                assert not any(a.overlaps(b) for a, b in combinations(extents, 2))
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
