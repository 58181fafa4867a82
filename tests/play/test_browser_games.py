"""Whole games in Chromium, and what the table shows of them."""

import re
from dataclasses import asdict, replace
from json import dumps, loads

import pytest
from playwright.sync_api import expect

from browsing import (
    DESKTOP,
    PHONE,
    assert_in_view,
    call_or_bid,
    first_usable,
    move,
    out_of_view,
    play_out,
    sit_down,
    to_my_turn,
    use_a_die,
    wait_for_player,
)
from dice_training import read_replays
from dice_training.play.session import Session

pytestmark = pytest.mark.slow

PERUDO = {"aces": "perudo", "palifico": "true", "spot_on": "regain"}


def assert_in_view_at_both_sizes(page, seats):
    """The sizes take turns to come last, so that moves are made at both."""
    assert_in_view(page, seats)
    page.set_viewport_size(PHONE if page.viewport_size == DESKTOP else DESKTOP)
    assert_in_view(page, seats)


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
    assert not replay.game.options.memory
    replay = replace(replay, game=replay.game.with_options(memory=True))  # as the table showed it
    session, entitled = Session.at_start_of(replay), []
    for action in [None, *replay.actions]:
        told = [] if action is None else session.play(action)
        view, start = session.view(1), max(0, len(session.log) - 80)
        seen = {"views": loads(dumps([asdict(view)])), "text": replay.game.describe(view)}
        entitled.append(seen | {"log": session.log[-80:], "log_start": start, "last_move": told})
    tables = [answer for answer in answers if "views" in answer]
    assert {table["moves_made"] for table in tables} == set(range(len(entitled)))
    public = {"id", "game", "title", "options", "rules", "players", "seat", "coach", "legal"}
    public |= {"asked_for"}  # the options, as the player chose them
    for table in tables:
        rest = {key: table[key] for key in table.keys() - public - {"moves_made", "revealed"}}
        assert rest == entitled[table["moves_made"]]
    assert {key for answer in answers if "views" not in answer for key in answer} == {
        "advice",
        "bid_holds",
        "beliefs",
        "notes",
    }
    assert any(answer.get("beliefs") for answer in answers)
    assert page.locator("#log li").count() == len(session.log)
    assert_named(page.inner_text("#log"))


def test_eight_bluffers_keep_the_status_the_controls_and_the_winner_in_view(page, site, tmp_path):
    address, statuses = site(save_to=tmp_path / "g.jsonl"), []
    sit_down(page, address, "bluffers", ["human", *["bluffer"] * 7], num_dice=1)

    def look():
        assert_in_view_at_both_sizes(page, ".seat")
        statuses.append(page.inner_text("#status"))

    play_out(page, call_or_bid, look)
    (winner,) = read_replays(tmp_path / "g.jsonl")[0].winners
    assert statuses[-2].startswith("You are out")
    assert statuses[-1] == f"Game over: bluffer {' ABCDEFG'[winner]} wins"


def test_eight_dwarves_keep_the_status_the_controls_and_the_winner_in_view(page, site, tmp_path):
    address = site(save_to=tmp_path / "g.jsonl")
    sit_down(page, address, "dwarven", ["human", *["raider"] * 7])
    play_out(page, use_a_die, lambda: assert_in_view_at_both_sizes(page, ".gems tr"))
    (winner,) = read_replays(tmp_path / "g.jsonl")[0].winners
    result = f"raider {' ABCDEFG'[winner]} wins" if winner else "You win"
    expect(page.locator("#status")).to_have_text(f"Game over: {result}")
    assert_named("\n".join(page.locator("#log li").all_text_contents()))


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
    bomb = page.locator(".key tr", has=page.get_by_label("bomb"))
    expect(bomb).to_have_text("bombMine 3 gemsred10")
    assert out_of_view(page, ".goal", ".key tr") == []


def test_a_long_name_leaves_a_challenge_on_a_phones_screen(page, site, tmp_path, monkeypatch):
    module = "a_run_with_a_learning_rate_of_0003_and_an_entropy_bonus_of_002"
    (tmp_path / f"{module}.py").write_text("def make(env): return 'greedy'")
    monkeypatch.syspath_prepend(tmp_path)
    page.set_viewport_size(PHONE)
    name = f"{module}:make"
    sit_down(page, site(agents=[name]), "dwarven", ["human", name])
    while wait_for_player(page) == "move":
        use_a_die(page, ["head"])
    assert out_of_view(page, "#event", "#event .art", "#event .outcome") == []
    assert_in_view(page, ".gems tr")


def test_a_game_from_outside_is_played_by_its_text(page, site, own_game):
    own_game()
    page.set_viewport_size(PHONE)
    sit_down(page, site(), "pig", ["human", "hold_at_20"])
    to_my_turn(page)
    expect(page.locator(".text")).to_contain_text("You see at_stake")
    play_out(page, lambda _: move(page, "[name=roll]"), lambda: assert_in_view(page, ".text"))
    expect(page.locator("#status")).to_have_text("Game over: hold_at_20 wins")


def test_a_game_of_perudo_has_claims_and_palifico_rounds_on_a_phone(page, site):
    page.set_viewport_size(PHONE)
    sit_down(page, site(), "bluffers", ["human", "bayesian", "bluffer"], num_dice=2, **PERUDO)
    seen = []

    def look():
        seen.append(page.inner_text(".centre"))
        assert out_of_view(page, "#controls button", ".centre") == []

    play_out(page, lambda _: move(page, first_usable(page, "#spot-on", "#bid", "#call")), look)
    assert any("spot on." in text for text in seen)
    assert any(re.search("Palifico! .* down to one die.* face is locked", text) for text in seen)
    expect(page.locator("body")).to_contain_text("only a player with one die may change the face")
