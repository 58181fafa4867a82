"""The house rules in Chromium."""

from playwright.sync_api import expect

from browsing import PHONE, first_usable, move, out_of_view, play_out, sit_down

PERUDO = {"aces": "perudo", "palifico": "true", "spot_on": "regain"}


def test_a_game_of_perudo_has_claims_and_palifico_rounds_on_a_phone(page, site):
    page.set_viewport_size(PHONE)
    sit_down(page, site(), "bluffers", ["human", "bayesian", "bluffer"], num_dice=2, **PERUDO)
    seen = []

    def look():
        seen.append(page.inner_text(".centre"))
        assert out_of_view(page, "#controls button", ".centre") == []

    play_out(page, lambda _: move(page, first_usable(page, "#spot-on", "#bid", "#call")), look)
    assert any("spot on." in text for text in seen)
    assert any("Palifico" in text for text in seen)
    expect(page.locator("body")).to_contain_text("only a player with one die may change the face")


def test_the_lobby_names_options_that_contradict_each_other(page, site):
    page.expected_errors.append("status of 4")
    page.goto(site())
    page.select_option("#aces", "perudo")
    page.select_option("#raise_rule", "monotone")
    expect(page.locator("#problem")).to_contain_text("aces='perudo' contradicts raise_rule")
