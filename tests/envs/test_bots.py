from fractions import Fraction
from math import comb

import numpy as np
import pytest

from dice_envs import make_bot, make_game
from dice_envs.bluffers.options import ACES, RAISE_RULES
from dice_envs.population import MemberAgent, draw_members
from dice_training import load_agent, play_match
from helpers import make_env, positions, random_action
from reference.bluffers import PERUDO

TABLES = [
    ("bluffers", {}),
    ("bluffers", {"num_players": 5, "num_dice": [1, 2, 3, 4, 10], "raise_rule": "monotone"}),
    ("bluffers", {"num_sides": 2, "aces": "wild_no_bid", "num_players": 3}),
    ("bluffers", {"num_sides": 12, "raise_rule": "face_first", "aces": "wild_high"}),
    ("bluffers", {"num_dice": 1, "aces": "plain", "num_players": 16}),
    ("bluffers", {"num_players": 4, "num_dice": [2, 2, 3, 1], **PERUDO}),
    ("bluffers", {"num_players": 3, "palifico": True, "spot_on": "others_lose", "num_dice": 3}),
    ("dwarven", {"num_players": 2, "finish_last_turn": True}),
    ("dwarven", {"num_players": 8}),
]


@pytest.mark.parametrize(("name", "options"), TABLES)
def test_bots_give_probabilities_of_legal_actions_row_by_row(name, options):
    game = make_game(name, **options)
    for bot in (make_bot(bot, game) for bot in game.bots):
        for player in (None, bot):
            observations, masks = positions(game, 16, 300, player)
            chances = bot.probabilities(observations, masks)
            assert chances.min() >= 0
            assert not chances[~masks].any()
            assert chances.sum(axis=1) == pytest.approx(1, abs=1e-5)
            assert np.array_equal(bot.probabilities(observations[::-7], masks[::-7]), chances[::-7])


RULES = [
    {"aces": aces, "raise_rule": rule, "num_players": 3, "num_dice": 2, **house}
    for aces in ACES
    for rule in (RAISE_RULES if aces != "perudo" else ["quantity_first"])
    for house in (
        {"single_round": True, "uneven_starts": 0.5},
        {"spot_on": "regain", "palifico": True, "opener": "winner"},
        {"spot_on": "others_lose", "palifico": True, "eliminated": "terminate"},
    )
]


def test_the_population_plays_legally_under_every_rule():
    for options in [options for name, options in TABLES if name == "bluffers"] + RULES:
        game = make_game("bluffers", **options)
        population, random = load_agent("population", game), np.random.default_rng(0)
        for player in (None, MemberAgent(population, draw_members(random, 16))):
            observations, masks = positions(game, 16, 40, player)
            members = draw_members(random, len(masks))
            chances = population.probabilities_of(members, observations, masks)
            assert chances.min() >= 0, options
            assert not chances[~masks].any(), options
            assert np.allclose(chances.sum(axis=1), 1, atol=1e-5), options


def test_a_member_keeps_its_traits_and_members_differ():
    game = make_game("bluffers", num_players=3)
    population, (observations, masks) = load_agent("population", game), positions(game, 16, 12)
    members = draw_members(np.random.default_rng(0), 20)
    policies = np.array(
        [population.probabilities_of(np.full(192, each), observations, masks) for each in members]
    )
    rows, picks = np.arange(192)[::-1], np.arange(192) % 20
    in_one_call = population.probabilities_of(members[picks], observations[rows], masks[rows])
    assert np.array_equal(in_one_call, policies[picks, rows])
    distances = np.abs(policies[:, None] - policies).sum(axis=-1).mean(axis=-1) / 2
    assert np.median(distances) > 0.1
    assert distances[~np.eye(20, dtype=bool)].min() > 0


@pytest.mark.parametrize("options", [options for name, options in TABLES[:4]])
def test_probabilistic_takes_the_likeliest_action_and_the_lowest_of_equals(options):
    for seed in range(8):
        env, generator = make_env("bluffers", seed, **options), np.random.default_rng(seed)
        bot, rules = make_bot("probabilistic", env), env.game.options
        while (view := env.view()).to_move is not None:
            unseen, chances = sum(view.dice_counts) - len(view.dice), {}
            for action in np.flatnonzero(env.action_masks()).tolist():
                is_call = env.action_name(action) == "call"
                quantity, face = action // rules.num_sides + 1, action % rules.num_sides + 1
                quantity, face = view.bids[-1][1:] if is_call else (quantity, face)
                counting = {face} if rules.aces == "plain" else {face, 1}
                hit = Fraction(len(counting), rules.num_sides)
                needed = max(0, quantity - sum(die in counting for die in view.dice))
                holds = sum(
                    comb(unseen, k) * hit**k * (1 - hit) ** (unseen - k)
                    for k in range(needed, unseen + 1)
                )
                chances[action] = 1 - holds if is_call else holds
            seen = env.last()[0]
            choice = bot.probabilities(
                seen["observation"][None], seen["action_mask"][None]
            ).argmax()
            assert choice == max(chances, key=chances.get)
            env.step(choice if generator.random() < 0.7 else random_action(env, generator))


@pytest.mark.parametrize("name", ["bluffers", "dwarven"])
@pytest.mark.parametrize("players", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_the_strongest_bot_clearly_beats_the_others(name, players):
    game = make_game(name, num_players=players)
    *others, strongest = game.bots
    for other in others:
        assert play_match(game, strongest, other, 300).interval[0] > 1.15 / players


def test_the_bots_have_the_styles_that_their_names_promise():
    def style(name, bot):
        return play_match(make_game(name), bot, bot, 200).style

    assert (
        style("bluffers", "bluffer")["bluff_rate"]
        > style("bluffers", "probabilistic")["bluff_rate"]
    )
    assert style("dwarven", "greedy")["challenges_per_turn"] == 0
    assert style("dwarven", "raider")["challenges_per_turn"] > 0.2


@pytest.mark.parametrize(
    ("gems", "ends"), [([{"black": 60}, {}], True), ([{}, {"black": 60}], False)]
)
def test_expectimax_ends_the_game_only_when_ahead(gems, ends):
    table = {"blue": 11, "red": 6, "purple": 4, "green": 3}
    dice = ["axe", "axe", "bomb", "bomb", "lantern", "lantern", "head", "head"]
    position = {"first_player": 0, "dice": dice, "gems": gems, "table": table}
    env = make_env("dwarven", position=position, num_players=2)
    seen = env.last()[0]
    bot = make_bot("expectimax", env)
    env.step(bot.probabilities(seen["observation"][None], seen["action_mask"][None]).argmax())
    assert all(env.terminations.values()) == ends
