"""A report agrees with itself, prints on A4, and replaces nothing but an earlier report."""

import csv
import re
import shutil
from collections import defaultdict
from decimal import Decimal
from functools import cache

import numpy as np
import pytest

from browsing import open_browser
from dice_envs import make_game
from dice_training import load_agent, train, write_report
from dice_training.evaluation import charts
from dice_training.evaluation.cross_table import Bound, Matchup
from dice_training.figures import figure_of
from dice_training.games.registry import record_of
from dice_training.games.results import Exploitability
from helpers import tiny_config
from layout import layout_faults

QUICK = {"games": 4, "seconds": 0.05}
RATE = r'<b data-agent="(.+?)" data-opponent="(.+?)">([\d.]+)%</b>'
GAMES = {"bluffers": 400, "dwarven": 30}  # in each match. One game in 400 is 0.25%.

# Dwarven Dice's report trains an exploiter for each checkpoint.
both_games = pytest.mark.parametrize(
    "name", ["bluffers", pytest.param("dwarven", marks=pytest.mark.slow)]
)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Gives a game's report, of a brief run with as many checkpoints as a report ever shows."""

    @cache
    def report(name):
        env = {"num_dice": 3} if name == "bluffers" else {"max_turns": 100}
        config = tiny_config(name, env=env, evaluation={"games": 2, "every": 512})
        run = train(config, tmp_path_factory.mktemp("runs") / name, progress=False).path
        return write_report(run, games=GAMES[name], seconds=0.05)

    return report


def data(page, name):
    with page.with_name(f"{page.stem}-{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rates_on(page):
    rates = defaultdict(list)
    for agent, opponent, rate in re.findall(RATE, page.read_text(encoding="utf-8")):
        rates[agent, opponent].append(Decimal(rate))
    return rates


@both_games
@pytest.mark.slow
def test_a_matchup_has_one_figure_on_the_page_and_in_the_data(name, reports):
    rates = rates_on(reports(name))
    assert sum(len(figures) > 1 for figures in rates.values()) >= 3
    assert all(len(set(figures)) == 1 for figures in rates.values())
    rows = data(reports(name), "bots") + data(reports(name), "cross-table")
    assert {(row["agent"], row["opponent"]) for row in rows} == set(rates)
    for row in rows:
        low, rate, high = (100 * float(row[key]) for key in ("low", "win_rate", "high"))
        assert low <= rate <= high
        assert float(rates[row["agent"], row["opponent"]][0]) == pytest.approx(rate, abs=0.051)
    assert reports(name).read_text(encoding="utf-8").count("<small>") == 8 * 7


def test_opposite_cells_of_two_players_sum_to_100_percent(reports):
    rates = rates_on(reports("bluffers"))
    sums = [rates[a, b][0] + rates[b, a][0] for a, b in [*rates] if b != "random"]
    assert sums == [100] * (8 * 7)


@both_games
def test_exploitability_is_at_least_what_the_cross_table_shows(name, reports):
    players, cells = make_game(name).num_players, data(reports(name), "cross-table")
    for row in data(reports(name), "exploitability"):
        checkpoint = f"step {int(row['steps']):,}"
        won = max(float(cell["low"]) for cell in cells if cell["opponent"] == checkpoint)
        assert float(row["exploitability"]) >= (players * won - 1) / (players - 1) > 0
        assert float(row["exploitability"]) >= float(row["method_gain"])
    assert f"at least\n{float(row['exploitability']):.3f}" in reports(name).read_text("utf-8")


@both_games
def test_a_bots_matchup_has_no_second_figure_from_a_timed_search(name, reports):
    assert not any("bot" in row["method"] for row in data(reports(name), "exploitability"))
    caption = reports(name).read_text("utf-8").partition('id="exploitability"')[2]
    assert caption.partition("</figcaption>")[0].count(" wins ") == 1


def test_each_point_of_exploitability_names_the_opponent_that_set_it():
    def bound(found, rival, low):
        search = Exploitability("a", found, False, "search", 0.5, {"games": 2})
        return Bound(search, Matchup(rival, "a", 2000, low + 0.02, (low, low + 0.04), 0), 2)

    bounds = {1: bound(0, "raider", 0.9), 2: bound(0, "greedy", 0.7), 3: bound(0.3, "raider", 0.6)}
    whole, *marks = figure_of(*charts.exploitability_panels(bounds, {})).axes[0].lines
    assert whole.get_ydata() == pytest.approx([0.8, 0.4, 0.3])
    points = {line.get_label(): line.get_xydata().round(6).tolist() for line in marks}
    assert points == {"raider": [[1, 0.8]], "greedy": [[2, 0.4]], "search": [[3, 0.3]]}


def test_no_point_touches_a_title():
    search = Exploitability("a", 1.0, False, "search", 1.0)
    bound = Bound(search, Matchup("bot", "a", 10, 0.5, (0.2, 0.8), 0), 2)
    figure = figure_of(*charts.exploitability_panels({1: bound, 2: bound}, {"Other": [0.5, 0.5]}))
    figure.draw_without_rendering()
    for panel in figure.axes:
        assert panel.lines[0].get_window_extent().y1 < panel.get_window_extent().y1


@both_games
def test_every_heat_map_has_a_scale_numbers_and_its_data(name, reports):
    agent = load_agent(reports(name).parent)
    plots = record_of(agent.game).policy_plots(agent.game, agent, 0)
    assert plots
    for figure, _ in plots:
        (panel,) = (panel for panel in figure.axes if panel.images)
        values = panel.images[0].get_array().compressed()
        assert panel.images[0].colorbar.ax in figure.axes
        assert panel.images[0].get_clim() == pytest.approx((0, values.max()))
        assert len(panel.texts) >= np.sum(values >= values.max() / 10)
        stored = [float(row["value"]) for row in data(reports(name), figure.get_label())]
        assert stored == pytest.approx(values.tolist())


@both_games
def test_every_figure_links_to_its_data(name, reports):
    page = reports(name).read_text(encoding="utf-8")
    links = re.findall(r'<a href="(.+?)">', page)
    assert len(links) == page.count("<figcaption")
    assert sorted(links) == sorted(path.name for path in reports(name).parent.glob("report-*"))
    assert len(data(reports(name), "learning")) == 4096 // 512


@pytest.mark.slow
def test_a_report_fits_a4_and_a_phone(reports, tiny_run, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "two_players_population_060_learning_rate_0015")
    pages = [*map(reports, GAMES), write_report(run, run / f"{run.name}.html", **QUICK)]
    with open_browser() as browser:
        for page in pages:
            # As long as the names of a long run's checkpoints.
            html = page.read_text("utf-8").replace("step ", "step 1,000,00")
            assert layout_faults(browser, html) == []


@pytest.mark.slow
def test_an_agent_that_finished_no_game_has_no_rating(tmp_path):
    config = tiny_config("dwarven", env={"max_turns": 1}, total_steps=512)
    page = write_report(train(config, tmp_path / "run", progress=False).path, **QUICK)
    ratings = page.read_text("utf-8").partition('id="ratings"')[2].partition("</table>")[0]
    assert set(re.findall(r"<td>(?:<b>)?([^<]+)", ratings)) == {"-"}
    assert {row["elo"] for row in data(page, "ratings")} == {""}


def test_a_report_replaces_an_earlier_one_and_keeps_names_as_text(reports, tiny_run, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "=<script>&")
    for earlier in reports("bluffers").parent.glob("report*"):
        shutil.copy(earlier, run / earlier.name.replace("report", '"><script>'))
    path = write_report(run, run / '"><script>.html', **QUICK)
    page = path.read_text(encoding="utf-8")
    assert "<h1>=&lt;script&gt;&amp;</h1>" in page
    assert "<script" not in page
    assert page.count("src=") == page.count('src="data:image/svg+xml') == 8
    assert {row["run"] for row in data(path, "bots")} == {"'=<script>&"}


@pytest.mark.parametrize("mine", ["paper.html", "paper-ratings.csv", "paper-calls.csv"])
def test_a_file_that_is_no_report_is_never_replaced(mine, tiny_run, dice, tmp_path):
    (tmp_path / mine).write_text("<!doctype html>\nrun,notes\n")
    error = dice("report", tiny_run, "--out", "paper.html", status=2).err
    assert f"{mine} exists already" in error
    assert [path.name for path in tmp_path.iterdir()] == [mine]
    assert (tmp_path / mine).read_text() == "<!doctype html>\nrun,notes\n"
