"""The table, the coach and replays in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from browsing import (
    HOLD_AGENTS,
    MY_TURN,
    PHONE,
    USABLE,
    assert_in_view,
    call_or_bid,
    move,
    moves_made,
    out_of_view,
    sit_down,
    to_my_turn,
    use_a_die,
    wait_for_move,
    wait_for_player,
)
from dice_training import read_replays
from dice_training.play.app import create_replay_app
from dice_training.storage.replays import ReplayFile
from helpers import SAMPLES

REPLAYS = SAMPLES / "v1" / "games.jsonl"


def test_the_keyboard_plays_and_a_reload_keeps_the_game_and_the_coach(page, site):
    sit_down(page, site(), "bluffers", ["human", "probabilistic"], num_sides=12)
    page.wait_for_selector(MY_TURN)
    page.select_option("#coach", "random")
    page.click("#status")  # a list that has the focus takes the keys
    for key in ["=", *["ArrowUp"] * 12, "b"]:
        page.keyboard.press(key)
    expect(page.locator("#event")).to_contain_text("You lose a die")
    log = page.inner_text("#log")
    assert "You bid 10 × 12" in log.replace("\xa0", " ")
    page.reload()
    expect(page.locator("#log")).to_have_text(log, use_inner_text=True)
    expect(page.locator("#coach")).to_have_value("random")
    page.wait_for_selector("#continue:focus")
    page.keyboard.press("Enter")
    page.wait_for_selector(f"#bid{USABLE}")
    expect(page.locator("#call")).to_have_attribute("aria-disabled", "true")


def test_a_dwarven_die_is_used_by_mouse_on_a_phone(page, site):
    page.set_viewport_size(PHONE)
    sit_down(page, site(), "dwarven", ["human", "greedy"])
    assert to_my_turn(page)
    use_a_die(page)
    expect(page.locator("#log")).to_contain_text("You ")
    assert_in_view(page, ".gems tr")


@pytest.mark.slow
def test_the_coach_has_headings_and_rounds_nothing_to_certainty(page, site, tiny_run):
    shown = {1: "100%", 0.996: "99.6%", 0.99999: ">99.9%", 0.004: "0.4%"}
    tips = [{"move": "bid 2x3", "probability": 0.25, "chance_right": chance} for chance in shown]
    answer = {"advice": tips, "bid_holds": None, "notes": []}
    page.route("**/coach?*", lambda route: route.fulfill(json=answer))
    address = site(agents=[str(tiny_run)])  # which cannot play with four dice
    sit_down(page, address, "bluffers", ["human", "probabilistic"], num_dice=4)
    headings = ["Move", "Coach plays", "Is right", *["bid 2 × 3"] * 4]
    expect(page.locator("#advice th")).to_have_text(headings)
    cells = [cell for text in shown.values() for cell in ("25%", text)]
    expect(page.locator("#advice td")).to_have_text(cells)
    expect(page.locator("#coach option:disabled")).to_have_attribute("value", str(tiny_run))


@pytest.mark.slow
def test_the_coach_shows_what_three_rivals_likely_hold_without_scrolling(page, site):
    sit_down(page, site(), "bluffers", ["human", *["probabilistic"] * 3], aces="plain")
    to_my_turn(page)
    move(page, "#bid")
    assert wait_for_player(page) == "move"
    expect(page.locator("#advice .belief")).to_have_count(3)
    expect(page.locator("#advice caption")).to_have_text("Mean number of dice held")
    assert out_of_view(page, "#advice", ".belief") == []


@pytest.mark.slow
def test_the_coach_agrees_with_itself_after_bids_that_expert_would_not_make(page, site):
    sit_down(page, site(), "bluffers", ["human", "random"])
    to_my_turn(page)
    move(page, "#bid")  # the lowest bid, which random answers with a wild one
    assert wait_for_player(page) == "move"
    expect(page.locator("#coach")).to_have_value("expert")
    expect(page.locator("#advice caption")).to_contain_text("counting wild ones")
    quantity = int(re.search(r"(\d+)\s×", page.inner_text(".bid"))[1])
    assert quantity >= 7  # of ten dice

    text = page.inner_text("#advice")
    (holds,) = re.findall(r"The standing bid is <?([\d.]+)% likely", text)
    assert float(holds) < 10
    assert "assume that everyone plays as expert does" in text
    assert "Is right" not in text
    moves = page.locator(".tip th").all_inner_texts()
    values = [float(each.strip("%")) for each in page.locator(".tip b").all_inner_texts()]
    assert moves[0] == "call"
    assert values == sorted(values, reverse=True)
    assert values[0] > 50 > values[1]


@pytest.mark.slow
def test_a_showdown_takes_the_place_of_a_phones_coach_until_play_goes_on(page, site):
    page.set_viewport_size(PHONE)
    sit_down(page, site(), "bluffers", ["human", "probabilistic"])
    page.click("#tab-coach")
    while wait_for_player(page) == "move":
        expect(page.locator("#advice")).to_be_visible()
        call_or_bid(page)
    assert out_of_view(page, ".seats-area .seat", "#event") == []
    page.click("#continue")
    expect(page.locator("#advice")).to_be_visible()


@pytest.mark.slow
def test_agents_are_watched_with_all_dice_shown_and_the_log_stays_where_it_is_read(page, site):
    page.add_init_script(HOLD_AGENTS)
    sit_down(page, site(), "bluffers", ["bluffer"] * 4, num_dice=4)
    page.click("#pause")
    assert page.locator(".seat .art").count() == 4 * (1 + 4)
    assert page.get_by_label("hidden die").count() == 0
    page.evaluate("releaseAgents()")
    log = page.locator("#log")
    while page.locator("#log li").count() < 12:
        page.click("#step")
    assert log.evaluate("log => log.scrollTop") > 0
    log.evaluate("log => log.scrollTo(0, 20)")
    page.click("#pause")
    page.wait_for_selector("#log li >> nth=20")
    assert log.evaluate("log => log.scrollTop") == 20


@pytest.mark.slow
def test_a_replay_can_be_stepped_through(page, server):
    page.goto(server("replay", REPLAYS, "--browser", "--number", 3))
    page.click("#forward")
    expect(page.locator("#counter")).to_contain_text("Move 1 of")
    page.get_by_label("Move", exact=True).press("End")
    expect(page.locator("#status")).to_contain_text("Game over")


@pytest.mark.slow
def test_a_replay_keeps_its_place_and_its_buttons_and_switches_seats(screen, site):
    replays = read_replays(REPLAYS)
    screen.goto(site(create_replay_app(replays, seat=1)))
    expect(screen.locator("#viewer option:checked")).to_contain_text(replays[0].players[1])
    hidden, place = screen.get_by_label("hidden die"), screen.locator("#forward").bounding_box()
    assert hidden.count() > 0
    screen.select_option("#viewer", "all")
    expect(hidden).to_have_count(0)
    screen.press("#viewer", "ArrowRight")
    wait_for_move(screen, 0)
    expect(screen.locator("#viewer")).to_have_value("all")
    while "matching" not in screen.text_content("#log"):  # until a showdown has the stage
        move(screen, "#forward")
        assert screen.locator("#forward").bounding_box() == place
    before = moves_made(screen)
    screen.fill("#number", "3")
    screen.press("#number", "Tab")
    wait_for_move(screen, before)
    move(screen, "#forward")
    screen.reload()
    expect(screen.locator("#counter")).to_have_text(f"Move 1 of {len(replays[2].actions)}")
    expect(screen.locator("#viewer")).to_have_value("all")
    assert_in_view(screen, "#viewer")


def test_a_replay_that_opens_at_a_damaged_game_says_so_and_shows_another(page, site, tmp_path):
    page.expected_errors += ["status of 422"]
    (path := tmp_path / "g.jsonl").write_text(REPLAYS.read_text().replace('"actions"', '"x"', 1))
    page.goto(site(create_replay_app(ReplayFile(path), first=2)) + "#game=1&move=3")
    expect(page.locator("#problem")).to_contain_text("line 1")
    move(page, "#forward")
    expect(page.locator("#number")).to_have_value("2")
