"""Driving the browser's table. Every step waits for what it causes, and never for a time."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 90_000  # only a failing test waits this long
PHONE, DESKTOP = {"width": 360, "height": 640}, {"width": 1280, "height": 720}
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
LAPTOP = {"width": 1366, "height": 650}
USABLE = '[aria-disabled="false"]:visible'
MY_TURN = "#status:text-is('Your move')"
# The page tells a double press by the clock. This one has moved on a second whenever it is read,
# until a test stops it: then all presses come at once, however slow the machine is.
CLOCK = "{ let now = 0; window.tick = 1000; Date.now = () => (now += window.tick); }"
HOLD_AGENTS = """{
  const [send, opened] = [fetch, new Promise((open) => (window.releaseAgents = open))];
  window.fetch = (url, options) =>
    url.endsWith("/advance") ? opened.then(() => send(url, options)) : send(url, options);
}"""


@contextmanager
def open_browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        assert not os.environ.get("CI"), "CI must have chromium on PATH"
        pytest.skip("the browser tests need chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Emulating a GPU would take a third of the tests' time.
        no_gpu = ["--disable-gpu", "--disable-software-rasterizer"]
        yield playwright.chromium.launch(executable_path=chromium, args=no_gpu + OFFLINE)


def stop_the_clock(page):
    page.evaluate("Date.now(); tick = 0")


def start_the_clock(page):
    page.evaluate("tick = 1000")


def choose(page, address, game, seats=(), **options):
    """Fills in the lobby."""
    page.goto(address)
    page.click(f"#game-{game}")
    for key, value in ({"num_players": len(seats)} if seats else {}).items() | options.items():
        page.select_option(f"#{key}", str(value))
    for seat, name in enumerate(seats):
        page.select_option(f"#seat-{seat}", name)
    wait_for_lobby(page)


def wait_for_lobby(page):
    page.wait_for_selector('.lobby[aria-busy="false"]')


def sit_down(page, address, game, seats, **options):
    choose(page, address, game, seats, **options)
    page.click("#start")
    page.wait_for_selector(".board[data-moves]")


def moves_made(page):
    return int(page.get_attribute(".board", "data-moves"))


def wait_for_move(page, after):
    page.wait_for_selector(f'.board:not([data-moves="{after}"])')


def move(page, selector):
    before = moves_made(page)
    page.click(selector)
    wait_for_move(page, before)


def wait_for_player(page):
    """Until the page waits for a press, which it then does for as long as it takes."""
    waiting = page.wait_for_selector(f"#again:visible, #continue:visible, {MY_TURN}")
    return waiting.get_attribute("id").replace("status", "move")


def to_my_turn(page):
    while (due := wait_for_player(page)) == "continue":
        page.click("#continue")
    return due == "move"


def play_out(page, make_move, look=lambda: None):
    while (due := wait_for_player(page)) != "again":
        look()
        if due == "continue":
            page.click("#continue")
        else:
            make_move(page)
    look()


def first_usable(page, *selectors):
    return next((each for each in selectors if page.locator(each + USABLE).count()), None)


def call_or_bid(page):
    move(page, first_usable(page, "#call", "#bid"))


def use_a_die(page, symbols=("bomb", "head", "lantern", "axe")):
    """The first of these that is there. Without one, the turn ends."""
    if die := first_usable(page, *(f".die[name={symbol}]" for symbol in symbols)):
        page.locator(die).first.click()
    use = first_usable(page, "#challenge", "#spend", ".gem", "#commit", "#finish")
    before = moves_made(page)
    page.click(f"{use}{USABLE} >> nth=0")
    if page.is_visible("#end-turn"):
        page.click("#end-turn")
    wait_for_move(page, before)


def out_of_view(page, *selectors):
    """Those of the elements that the window, a scrolled box or their own box cuts off."""
    return page.evaluate(
        """(selectors) => Promise.all(selectors.map((selector) => {
          const shown = (node) => node.checkVisibility({ visibilityProperty: true });
          const nodes = [...document.querySelectorAll(selector)].filter(shown);
          const overflows = (node) =>
            node.scrollHeight > node.clientHeight + 1 || node.scrollWidth > node.clientWidth + 1;
          if (!nodes.length || nodes.some(overflows)) return selector;
          return new Promise((done) => {
            const observer = new IntersectionObserver((entries) => {
              observer.disconnect();
              done(entries.some((entry) => entry.intersectionRatio < 0.99) ? selector : null);
            });
            nodes.forEach((node) => observer.observe(node));
          });
        })).then((found) => found.filter(Boolean))""",
        selectors,
    )


def assert_in_view(page, seats):
    assert out_of_view(page, "#status", "#last-move", "#controls button", seats) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth && scrollY === 0")


def expect_seats(page, *names):
    seats = page.locator(".seat-field select")
    expect(seats).to_have_count(len(names))
    for seat, name in enumerate(names):
        expect(seats.nth(seat)).to_have_value(name)
