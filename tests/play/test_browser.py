import os
import shutil
from dataclasses import asdict
from json import dumps, loads

import pytest
from playwright.sync_api import TimeoutError as PageTimeout
from playwright.sync_api import expect, sync_playwright

from dice_training import read_replays
from dice_training.play.session import Session
from helpers import SAMPLES

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
PHONE = {"width": 375, "height": 700}

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="the browser tests need chromium on PATH"
)


@pytest.fixture
def page():
    assert CHROMIUM, "CI must have chromium on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, problems = browser.new_page(), []
        page.set_default_timeout(90_000)
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", problems.append)
        page.on(
            "request", lambda r: r.url.startswith("http://127.0.0.1:") or problems.append(r.url)
        )
        yield page
        browser.close()
    assert problems == []


def sit_down(page, address, game, seats):
    page.goto(address)
    page.click(f"#game-{game}")
    page.select_option("#num_players", str(len(seats)))
    for seat, name in enumerate(seats):
        page.select_option(f"#seat-{seat}", name)
    page.click("#start")
    page.select_option("#pace", "instant")


def click_to_the_end(page, *preferences):
    """Clicks the first kind of button that is on offer, until the game is over."""
    misses = 0
    while misses < 20:
        page.wait_for_selector(", ".join(["#again", *preferences]))
        if page.locator("#again").count():
            return
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        offered = (page.locator(choice) for choice in preferences)
        try:
            next(buttons for buttons in offered if buttons.count()).first.click(timeout=3000)
            misses = 0
        except (StopIteration, PageTimeout):
            misses += 1  # the page may continue by itself, and take the button away
    pytest.fail("the buttons on offer cannot be clicked")


def test_a_game_of_bluffers_dice_by_mouse_never_shows_the_others_dice(page, server, tmp_path):
    address, answers = server("serve", "--seed", 1, "--save", tmp_path / "g.jsonl"), []
    page.on(
        "requestfinished", lambda r: "/api/tables" in r.url and answers.append(r.response().json())
    )
    sit_down(page, address, "bluffers", ["bluffer", "You", "expert"])
    expect(page.locator("#advice .tip").first).to_be_visible(timeout=90_000)
    click_to_the_end(page, "#continue", "#call:enabled", "#bid:enabled")

    (replay,) = read_replays(tmp_path / "g.jsonl")
    session, entitled = Session.at_start_of(replay), []
    for action in [None, *replay.actions]:
        if action is not None:
            session.play(action)
        view = session.view(1)
        seen = {"views": loads(dumps([asdict(view)])), "text": replay.game.describe(view)}
        entitled.append(seen | {"log": session.log[-80:]})
    tables = [answer for answer in answers if "views" in answer]
    assert {table["moves_made"] for table in tables} == set(range(len(entitled)))
    public = {"id", "game", "title", "options", "rules", "players", "seat", "coach", "legal"}
    for table in tables:
        rest = {key: table[key] for key in table.keys() - public - {"moves_made", "revealed"}}
        assert rest == entitled[table["moves_made"]]
    assert {key for answer in answers if "views" not in answer for key in answer} == {
        "advice",
        "bid_holds",
    }


def test_a_game_of_dwarven_dice_on_a_phone(page, server, tmp_path):
    page.set_viewport_size(PHONE)
    address = server("serve", "--seed", 1, "--save", tmp_path / "g.jsonl")
    sit_down(page, address, "dwarven", ["You", "raider"])
    moves = ("spend bomb", "challenge", "spend axe", "keep", "roll", "pass")
    click_to_the_end(page, "#continue", *(f'button[name^="{move}"]:enabled' for move in moves))
    (replay,) = read_replays(tmp_path / "g.jsonl")
    expect(page.locator("#status")).to_contain_text(
        "You win" if replay.winners == [0] else "player_1 wins"
    )


def test_the_keyboard_plays_and_a_reload_keeps_the_game(page, server):
    sit_down(page, server("serve", "--seed", 1), "bluffers", ["You", "probabilistic"])
    page.wait_for_selector("#bid:enabled")
    page.locator("#bid").focus()
    for key in ["6", *["ArrowUp"] * 12, "b"]:
        page.keyboard.press(key)
    expect(page.locator("#event")).to_contain_text("You lose a die", timeout=60_000)
    log = page.inner_text("#log")
    assert "player_0 bids 10x6" in log
    page.reload()
    expect(page.locator("#log")).to_have_text(log, use_inner_text=True)
    page.wait_for_selector("#continue:focus")
    page.keyboard.press("Enter")
    expect(page.locator("#call")).to_be_disabled()


def test_agents_can_be_watched_with_all_dice_shown(page, server):
    sit_down(page, server("serve"), "bluffers", ["random", "random"])
    page.wait_for_selector("#again")
    assert page.get_by_label("hidden die").count() == 0


def test_a_replay_can_be_stepped_through(page, server):
    page.goto(server("replay", SAMPLES / "v1" / "games.jsonl", "--browser", "--number", 3))
    page.click("#forward")
    expect(page.locator("#counter")).to_contain_text("Move 1 of")
    page.get_by_label("Move", exact=True).press("End")
    expect(page.locator("#status")).to_contain_text("Game over")
