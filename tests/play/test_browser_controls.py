"""No slip of the hand, and no failed request, makes a move or loses a game."""

import pytest
from playwright.sync_api import expect

from browsing import (
    HOLD_AGENTS,
    MY_TURN,
    USABLE,
    call_or_bid,
    move,
    moves_made,
    out_of_view,
    sit_down,
    start_the_clock,
    stop_the_clock,
    to_my_turn,
    wait_for_move,
    wait_for_player,
)

pytestmark = pytest.mark.slow

# Counts the moves as the page sends them, which it does within the press that makes them.
COUNT_MOVES = """() => {
  const send = fetch;
  window.movesSent = 0;
  window.fetch = (url, options) => ((movesSent += url.endsWith("/moves")), send(url, options));
}"""


def at_bluffers_table(page, site):
    sit_down(page, site(), "bluffers", ["human", "probabilistic"], num_dice=4)
    assert to_my_turn(page)


def centre(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_double_click_makes_one_move(screen, site):
    """The second click comes after the answer to the first, when it could make a move."""
    at_bluffers_table(screen, site)
    screen.evaluate(COUNT_MOVES)
    point, before = centre(screen, "#bid"), moves_made(screen)
    stop_the_clock(screen)
    screen.mouse.click(*point)
    wait_for_move(screen, before)
    assert wait_for_player(screen) == "move"
    screen.mouse.click(*point)
    assert screen.evaluate("movesSent") == 1
    start_the_clock(screen)
    screen.mouse.click(*point)
    assert screen.evaluate("movesSent") == 2


def test_a_double_click_commits_one_die_and_no_control_moves(screen, site):
    sit_down(screen, site(), "dwarven", ["human", "greedy"], finish_last_turn="true")
    while to_my_turn(screen) and "Keep" in screen.inner_text("#commit"):
        move(screen, "#finish")
    screen.evaluate(COUNT_MOVES)
    controls = ("#commit", "#finish", ".die >> nth=0", ".die >> nth=7")
    places, before = [centre(screen, each) for each in controls], moves_made(screen)
    symbol = screen.get_attribute(".die", "name")
    screen.click(".die")
    stop_the_clock(screen)
    screen.mouse.click(*places[0])
    wait_for_move(screen, before)
    screen.mouse.click(*places[0])
    assert screen.evaluate("movesSent") == 1
    expect(screen.locator("#last-move")).to_contain_text(symbol)
    expect(screen.locator("#commit")).to_be_focused()
    assert [centre(screen, each) for each in controls] == places


def test_a_double_enter_makes_one_move(screen, site):
    at_bluffers_table(screen, site)
    screen.evaluate(COUNT_MOVES)
    screen.focus("#bid")
    before = moves_made(screen)
    stop_the_clock(screen)
    screen.keyboard.press("Enter")
    wait_for_move(screen, before)
    assert wait_for_player(screen) == "move"
    expect(screen.locator("#bid")).to_be_focused()
    screen.keyboard.press("Enter")
    assert screen.evaluate("movesSent") == 1

    for key in ["6", *["ArrowUp"] * 8, "b"]:  # a bid that must be called, and loses
        screen.keyboard.press(key)
    screen.wait_for_selector("#continue:focus")
    screen.keyboard.press("Enter")
    screen.wait_for_selector(MY_TURN)
    screen.keyboard.press("Enter")
    start_the_clock(screen)
    screen.keyboard.press("Enter")  # even a slow second Enter
    assert screen.evaluate("movesSent") == 2


def test_pause_takes_a_click_that_spans_a_move(page, site):
    page.add_init_script(HOLD_AGENTS)
    sit_down(page, site(), "bluffers", ["bluffer"] * 8, num_dice=10)
    page.mouse.move(*centre(page, "#pause"))
    page.mouse.down()
    page.evaluate("releaseAgents()")
    wait_for_move(page, 0)
    page.mouse.up()
    expect(page.locator("#pause")).to_have_text("Resume")


def test_play_goes_on_after_a_failed_request(screen, site):
    screen.expected_errors += ["ERR_FAILED", "status of 500"]
    at_bluffers_table(screen, site)
    before = moves_made(screen)
    screen.route("**/moves", lambda route: route.abort(), times=1)
    screen.route("**/advance", lambda route: route.fulfill(status=500, body="Oops"), times=1)
    screen.click("#bid")
    expect(screen.locator("#problem")).to_contain_text("The server does not answer")
    assert out_of_view(screen, "#problem", "#bid", "#status") == []
    move(screen, "#bid")
    expect(screen.locator("#problem")).to_contain_text("The server failed")
    move(screen, "#retry")
    assert to_my_turn(screen)
    assert moves_made(screen) == before + 2
    expect(screen.locator("#problem")).to_be_hidden()


def test_a_stale_tab_says_so_and_catches_up(page, site):
    page.expected_errors += ["status of 409"]
    at_bluffers_table(page, site)
    other = page.context.new_page()
    other.goto(page.url)
    to_my_turn(other)
    call_or_bid(other)
    wait_for_player(other)
    page.bring_to_front()
    move(page, "#bid")
    expect(page.locator("#problem")).to_contain_text("That move came too late")
    assert moves_made(page) == moves_made(other)


def test_a_game_survives_new_game_until_that_is_confirmed(screen, site):
    at_bluffers_table(screen, site)
    table = screen.url.replace("#", "api/tables/")
    screen.click("#leave")
    assert out_of_view(screen, "#stay", "#end") == []
    screen.click("#stay")
    move(screen, "#bid")
    to_my_turn(screen)
    before = moves_made(screen)

    screen.go_back()
    screen.click(".resume")
    screen.wait_for_selector(f"#bid{USABLE}")
    assert moves_made(screen) == before

    screen.click("#leave")
    assert screen.request.get(table).ok
    screen.click("#end")
    screen.wait_for_selector("#start")
    assert screen.request.get(table).status == 404
