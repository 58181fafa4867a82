"""No slip of the hand, and no failed request, makes a move or loses a game."""

import pytest
from playwright.sync_api import expect

from browsing import (
    HOLD_AGENTS,
    LAPTOP,
    MY_TURN,
    PHONE,
    USABLE,
    assert_in_view,
    call_or_bid,
    move,
    moves_made,
    out_of_view,
    sit_down,
    start_the_clock,
    stop_the_clock,
    to_my_turn,
    use_a_die,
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


def first_click(page, site):
    """Bids with the clock stopped, and waits until a click at the same point could make a move."""
    at_bluffers_table(page, site)
    page.evaluate(COUNT_MOVES)
    point, before = centre(page, "#bid"), moves_made(page)
    stop_the_clock(page)
    page.mouse.click(*point)
    wait_for_move(page, before)
    assert wait_for_player(page) == "move"
    return point


def test_a_double_click_makes_one_move(screen, site):
    point = first_click(screen, site)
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


def test_keys_make_no_move_in_a_list_under_a_dialog_or_when_held(page, site):
    at_bluffers_table(page, site)
    move(page, "#bid")
    assert wait_for_player(page) == "move"
    page.evaluate(COUNT_MOVES)
    offer = page.inner_html("#bid")

    def press_all():
        for key in ("6", "ArrowUp", "b", "c"):
            page.keyboard.press(key)

    for selector in ("#coach", "#pace"):
        page.focus(selector)
        press_all()
    page.click("#leave")
    press_all()
    page.evaluate("document.activeElement.blur()")  # as a click beside its buttons may
    press_all()
    page.click("#stay")
    page.press("#log", "ArrowUp")
    page.dispatch_event("#log", "keydown", {"key": "b", "repeat": True})
    assert (page.evaluate("movesSent"), page.inner_html("#bid")) == (0, offer)
    page.press("#log", "b")
    assert page.evaluate("movesSent") == 1


def test_e_in_a_list_ends_no_dwarven_turn(page, site):
    sit_down(page, site(), "dwarven", ["human", "greedy"])
    while to_my_turn(page) and not page.is_visible("#target"):
        if page.locator(f".die[name=head]{USABLE}").count():
            page.click(".die[name=head] >> nth=0")
        if not page.is_visible("#target"):
            use_a_die(page)
    page.evaluate(COUNT_MOVES)
    for selector in ("#coach", "#pace", "#target"):
        for key in "ec1s":
            page.press(selector, key)
            expect(page.locator(selector)).to_be_focused()
    assert page.evaluate("movesSent") == 0
    expect(page.locator("dialog[open]")).to_have_count(0)


def test_a_turn_with_every_die_unused_ends_only_when_that_is_confirmed(page, site):
    page.set_viewport_size(PHONE)
    sit_down(page, site(), "dwarven", ["human", "greedy"])
    while to_my_turn(page) and "Roll" not in page.inner_text("#finish"):
        use_a_die(page)
    page.evaluate(COUNT_MOVES)
    move(page, "#finish")
    page.click("#finish")
    assert out_of_view(page, "#play-on", "#end-turn") == []
    page.keyboard.press("Enter")  # on the harmless answer
    for key in ("e", "e", "1", "c", "Escape"):
        page.keyboard.press(key)
    assert page.evaluate("movesSent") == 1
    page.click(".die >> nth=0")
    move(page, "#commit")
    move(page, "#finish")  # with a die used, it does not ask
    assert page.evaluate("movesSent") == 3


@pytest.mark.parametrize("game", ["bluffers", "dwarven"])
def test_a_table_that_the_server_has_lost_says_why_and_takes_no_moves(page, site, game):
    page.expected_errors += ["status of 404"]
    first, second = site(), site()
    sit_down(page, first, game, ["human", "random"])
    to_my_turn(page)

    def from_the_second(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace(first, second)))

    page.route("**/coach?*", from_the_second)
    page.select_option("#coach", "random")
    expect(page.locator("#problem")).to_contain_text("the server has restarted")
    expect(page.locator(f"#controls button{USABLE}, .die{USABLE}")).to_have_text(["New game"])
    page.click("#again")
    page.wait_for_selector("#start")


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


def test_a_retry_after_a_lost_answer_goes_on_without_a_complaint(page, site):
    page.expected_errors += ["ERR_FAILED"]
    at_bluffers_table(page, site)
    before = moves_made(page)
    page.route("**/moves", lambda route: (route.fetch(), route.abort()), times=1)
    page.click("#bid")
    move(page, "#retry")
    expect(page.locator("#problem")).to_be_hidden()
    assert moves_made(page) > before


@pytest.mark.parametrize(("milliseconds", "clicks"), [(700, 1), (1000, 2)])
def test_a_slow_double_click_makes_one_move(milliseconds, clicks, page, site):
    first_click(page, site)
    page.evaluate(f"tick = {milliseconds}; Date.now(); tick = 0")
    page.mouse.down(click_count=clicks)
    page.mouse.up(click_count=clicks)
    assert page.evaluate("movesSent") == 1


def test_a_stale_tab_says_so_and_catches_up(page, site):
    page.expected_errors += ["status of 409"]
    at_bluffers_table(page, site)
    other = page.context.new_page()
    other.goto(page.url)
    to_my_turn(other)
    other.keyboard.press("ArrowUp")  # so that the two tabs make different moves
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


@pytest.mark.parametrize("players", [4, 8])
@pytest.mark.parametrize(("game", "bot"), [("bluffers", "bluffer"), ("dwarven", "greedy")])
def test_all_seats_fit_a_laptops_window(game, bot, players, page, site):
    page.set_viewport_size(LAPTOP)
    page.add_init_script(f"if (location.host) sessionStorage['coach of {game}'] = 'nobody'")
    sit_down(page, site(), game, ["human"] + [bot] * (players - 1))
    assert to_my_turn(page)
    assert_in_view(page, ".seats-area")
