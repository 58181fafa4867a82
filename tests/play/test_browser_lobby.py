"""The lobby explains itself, and changes nothing that the player did not."""

import shutil

import pytest
from playwright.sync_api import expect

from browsing import choose, expect_seats, out_of_view, wait_for_lobby

pytestmark = pytest.mark.slow


def test_the_default_rival_is_one_that_can_play_the_rules(screen, site):
    choose(screen, site(), "bluffers")
    expect_seats(screen, "human", "pretrained")
    screen.select_option("#num_sides", "8")
    screen.click("#start")
    expect(screen.locator(".seats-area")).to_contain_text("bayesian")


def test_a_short_bag_is_offered_and_kept_and_the_shipped_agents_play_it(screen, site):
    choose(screen, site(), "dwarven")
    screen.select_option("#bag", label="28 in all")
    screen.reload()
    wait_for_lobby(screen)
    expect(screen.locator("#bag option")).to_have_text(["standard", "28 in all"])
    expect(screen.locator("#bag option:checked")).to_have_text("28 in all")
    expect_seats(screen, "human", "pretrained", "pretrained")
    screen.click("#start")
    screen.wait_for_selector(".board[data-moves]")
    table = screen.request.get(screen.url.replace("#", "api/tables/")).json()
    assert (sum(table["options"]["bag"].values()), table["coach"]) == (28, "expert")


def test_an_agent_that_may_be_weak_under_the_rules_is_marked_and_is_not_the_default(screen, site):
    choose(screen, site(), "bluffers", num_sides=8)
    expect_seats(screen, "human", "bayesian")
    screen.select_option("#seat-1", "expert")
    expect(screen.locator("#seat-1 option:checked")).to_have_text("expert (may be weak)")
    note = "was trained for other rules, so it may be weak: the number of sides is 8 here, not 6."
    expect(screen.locator("#seat-note-1")).to_have_text(f"expert {note}")
    screen.evaluate("scrollTo(0, 0)")
    expect(screen.locator("#caution")).to_have_text("expert may be weak under these rules.")
    assert out_of_view(screen, "#caution", "#start") == []
    screen.select_option("#num_sides", "6")
    expect(screen.locator("#seat-note-1")).to_contain_text("The hardest to exploit")
    expect(screen.locator("#caution")).to_be_hidden()


def test_runs_whose_folders_have_one_name_are_told_apart(page, site, tiny_run, tmp_path):
    runs = [str(shutil.copytree(tiny_run, tmp_path / each / "seed_0")) for each in "ab"]
    choose(page, site(agents=runs), "bluffers", ["human", runs[1]], num_dice=2)
    expect(page.locator("#seat-1 option:checked")).to_have_text("b/seed_0")


def test_a_refusal_is_in_view_beside_play(screen, site, tiny_run):
    choose(screen, site(agents=[str(tiny_run)]), "bluffers", ["human", str(tiny_run)])
    expect(screen.locator("#seat-1 option:checked")).to_have_text("tiny (not with these rules)")
    screen.evaluate("scrollTo(0, 0)")
    screen.click("#start")
    expect(screen.locator("#problem")).to_contain_text("Give seat 2 to another agent")
    assert out_of_view(screen, "#problem", "#start") == []
    screen.select_option("#seat-1", "bluffer")
    expect(screen.locator("#problem")).to_be_hidden()
    screen.click("#start")
    screen.wait_for_selector(".board[data-moves]")


def test_options_agents_and_rules_are_explained_before_the_game(page, site):
    choose(page, site(), "bluffers", ["human", "bluffer"], aces="plain")
    expect(page.locator("#aces + small")).to_have_text("Ones count only as ones.")
    expect(page.locator("#seat-note-1")).to_contain_text("bluffs")
    page.click("summary")
    expect(page.locator("#rules")).to_contain_text("No face is wild", use_inner_text=True)


def test_choices_stay_as_they_were_made(page, site, tiny_run):
    run = str(tiny_run)
    seats = ["random", "bluffer", run, "human"]
    choose(page, site(agents=[run]), "bluffers", seats, num_sides=4)
    page.click("#game-bluffers")
    page.click("#game-dwarven")
    page.reload()
    expect(page.locator("#game-dwarven")).to_have_attribute("aria-pressed", "true")
    page.click("#game-bluffers")
    wait_for_lobby(page)
    expect_seats(page, *seats)
    expect(page.locator("#num_sides")).to_have_value("4")
    expect(page.locator("#seat-note-2")).to_contain_text("the number of dice is 5 here, not 2")

    page.click("#adopt-2")
    wait_for_lobby(page)
    expect_seats(page, run, "human")
    expect(page.locator("#num_dice")).to_have_value("2")
    page.click("#start")
    expect(page.locator(".seats-area h3")).to_have_text("tiny")


def test_the_player_keeps_a_seat_at_a_smaller_table(page, site):
    choose(page, site(), "dwarven", ["greedy", "raider", "random", "human"])
    page.select_option("#num_players", "2")
    expect_seats(page, "greedy", "human")


def test_the_lobby_names_options_that_contradict_each_other(page, site):
    page.expected_errors.append("status of 4")
    page.goto(site())
    page.select_option("#aces", "perudo")
    page.select_option("#raise_rule", "monotone")
    expect(page.locator("#problem")).to_contain_text(
        "“Aces: perudo” contradicts “Raises: monotone”"
    )
