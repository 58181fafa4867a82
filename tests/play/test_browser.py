"""Whole games in Chromium, and what the table shows of them."""

import re
from dataclasses import asdict
from json import dumps, loads

import pytest
from playwright.sync_api import expect

from browsing import (
    HOLD_AGENTS,
    MY_TURN,
    PHONE,
    USABLE,
    call_or_bid,
    move,
    moves_made,
    out_of_view,
    play_out,
    sit_down,
    to_my_turn,
    use_a_die,
    wait_for_move,
)
from dice_training import read_replays
from dice_training.play.app import create_replay_app
from dice_training.play.session import Session
from dice_training.storage.replays import ReplayFile
from helpers import SAMPLES

REPLAYS = SAMPLES / "v1" / "games.jsonl"


def assert_in_view(page, seats):
    assert out_of_view(page, "#status", "#last-move", "#controls button", seats) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth && scrollY === 0")


def assert_named(log):
    """Seats go by their names, and the player's verbs agree."""
    assert "You " in log
    assert not re.search(r"player_\d", log)
    assert not re.search(r"\b[Yy]ou (?!pass\b)\w+s\b|^You [^.]* and \w+s\b", log, re.MULTILINE)


def test_a_game_of_bluffers_dice_by_mouse_never_shows_the_others_dice(page, server, tmp_path):
    address, responses = server("serve", "--seed", 1, "--save", tmp_path / "g.jsonl"), []
    # The page hears of a response after we do, so the list is whole when the game is seen to end.
    page.on("response", lambda response: responses.append(response))
    sit_down(page, address, "bluffers", ["bluffer", "human", "expert"])
    to_my_turn(page)
    expect(page.locator("#advice .tip").first).to_be_visible()
    play_out(page, call_or_bid)
    answers = [response.json() for response in [*responses] if "/api/tables" in response.url]

    (replay,) = read_replays(tmp_path / "g.jsonl")
    session, entitled = Session.at_start_of(replay), []
    for action in [None, *replay.actions]:
        told = [] if action is None else session.play(action)
        view, start = session.view(1), max(0, len(session.log) - 80)
        seen = {"views": loads(dumps([asdict(view)])), "text": replay.game.describe(view)}
        entitled.append(seen | {"log": session.log[-80:], "log_start": start, "last_move": told})
    tables = [answer for answer in answers if "views" in answer]
    assert {table["moves_made"] for table in tables} == set(range(len(entitled)))
    public = {"id", "game", "title", "options", "rules", "players", "seat", "coach", "legal"}
    for table in tables:
        rest = {key: table[key] for key in table.keys() - public - {"moves_made", "revealed"}}
        assert rest == entitled[table["moves_made"]]
    assert {key for answer in answers if "views" not in answer for key in answer} == {
        "advice",
        "bid_holds",
        "beliefs",
    }
    assert any(answer.get("beliefs") for answer in answers)
    assert page.locator("#log li").count() == len(session.log)
    assert_named(page.inner_text("#log"))


def test_eight_bluffers_keep_the_status_the_controls_and_the_winner_in_view(screen, site, tmp_path):
    address, statuses = site(save_to=tmp_path / "g.jsonl"), []
    sit_down(screen, address, "bluffers", ["human", *["bluffer"] * 7], num_dice=1)

    def look():
        assert_in_view(screen, ".seat")
        statuses.append(screen.inner_text("#status"))

    play_out(screen, call_or_bid, look)
    (winner,) = read_replays(tmp_path / "g.jsonl")[0].winners
    assert statuses[-2].startswith("You are out")
    assert statuses[-1] == f"Game over: bluffer {' ABCDEFG'[winner]} wins"


def test_eight_dwarves_keep_the_status_the_controls_and_the_winner_in_view(screen, site, tmp_path):
    address = site(save_to=tmp_path / "g.jsonl")
    sit_down(screen, address, "dwarven", ["human", *["raider"] * 7])
    play_out(screen, use_a_die, lambda: assert_in_view(screen, ".gems tr"))
    (winner,) = read_replays(tmp_path / "g.jsonl")[0].winners
    result = f"raider {' ABCDEFG'[winner]} wins" if winner else "You win"
    expect(screen.locator("#status")).to_have_text(f"Game over: {result}")
    assert_named("\n".join(screen.locator("#log li").all_text_contents()))


def test_a_challenge_has_the_colour_of_its_outcome_and_the_last_turn_its_number(page, site):
    page.set_viewport_size(PHONE)
    sit_down(page, site(seed=3), "dwarven", ["human", "greedy"], max_turns=20)
    outcomes = set()

    def look():
        for outcome in page.locator("#event .outcome").all():
            words = " ".join(outcome.inner_text().split()[:2])
            outcomes.add((words, outcome.get_attribute("class")))

    play_out(page, lambda _: use_a_die(page, ["head"]), look)
    assert outcomes == {("You take", "outcome good"), ("greedy keeps", "outcome bad")}
    expect(page.locator("#status")).to_have_text("Game over: out of turns")
    expect(page.locator("#turn")).to_have_text("Turn 20")
    table = page.request.get(page.url.replace("#", "api/tables/")).json()
    assert table["text"].startswith("Turn 20\n")
    page.click("#tab-rules")
    expect(page.locator(".key tr", has=page.get_by_label("bomb"))).to_have_text("Mine 3 gemsred10")
    assert out_of_view(page, ".key tr") == []


def test_a_game_from_outside_is_played_by_its_text(page, site, own_game):
    own_game()
    page.set_viewport_size(PHONE)
    sit_down(page, site(), "pig", ["human", "hold_at_20"])
    to_my_turn(page)
    expect(page.locator(".text")).to_contain_text("You see at_stake")
    play_out(page, lambda _: move(page, "[name=roll]"), lambda: assert_in_view(page, ".text"))
    expect(page.locator("#status")).to_have_text("Game over: hold_at_20 wins")


def test_the_keyboard_plays_and_a_reload_keeps_the_game_and_the_coach(page, site):
    sit_down(page, site(), "bluffers", ["human", "probabilistic"], num_sides=12)
    page.wait_for_selector(MY_TURN)
    page.select_option("#coach", "random")
    page.focus("#coach")  # where B would pick "bayesian", and the arrows its neighbours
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


@pytest.mark.parametrize(
    ("chance", "shown"), [(1, "100%"), (0.996, "99.6%"), (0.99999, ">99.9%"), (0.004, "0.4%")]
)
def test_the_coach_has_headings_and_rounds_nothing_to_certainty(chance, shown, page, site):
    tip = {"move": "bid 2x3", "probability": 0.5, "chance_right": chance}
    page.route("**/coach?*", lambda route: route.fulfill(json={"advice": [tip], "bid_holds": None}))
    sit_down(page, site(), "bluffers", ["human", "probabilistic"], num_dice=4)
    expect(page.locator("#advice th")).to_have_text(["Move", "Plays it", "Is right", "bid 2 × 3"])
    expect(page.locator("#advice td")).to_have_text(["50%", shown])
    expect(page.locator("#coach option[value=expert]")).to_be_disabled()


def test_the_coach_shows_what_three_rivals_likely_hold_without_scrolling(page, site):
    tips = [
        {"move": f"bid 7x{face}", "probability": 0.2, "chance_right": 0.5} for face in range(2, 7)
    ]
    rivals = [{"seat": seat, "matching": [0.8, 1.5, 1.6, 1.7, 1.8, 2.4]} for seat in (1, 2, 3)]
    answer = {"advice": tips, "bid_holds": 0.6, "beliefs": {"bid_holds": 0.55, "rivals": rivals}}
    page.route("**/coach?*", lambda route: route.fulfill(json=answer))
    sit_down(page, site(), "bluffers", ["human", *["probabilistic"] * 3])
    expect(page.locator("#advice .belief")).to_have_count(3)
    assert out_of_view(page, "#advice", ".belief") == []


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


def test_a_replay_can_be_stepped_through(page, server):
    page.goto(server("replay", REPLAYS, "--browser", "--number", 3))
    page.click("#forward")
    expect(page.locator("#counter")).to_contain_text("Move 1 of")
    page.get_by_label("Move", exact=True).press("End")
    expect(page.locator("#status")).to_contain_text("Game over")


def test_a_replay_keeps_its_place_and_its_buttons_and_switches_seats(screen, site):
    replays = read_replays(REPLAYS)
    screen.goto(site(create_replay_app(replays, seat=1)))
    expect(screen.locator("#viewer option:checked")).to_contain_text(replays[0].players[1])
    hidden, place = screen.get_by_label("hidden die"), screen.locator("#forward").bounding_box()
    assert hidden.count() > 0
    screen.select_option("#viewer", "all")
    expect(hidden).to_have_count(0)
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
