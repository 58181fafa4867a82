import gymnasium
import numpy as np
import pytest

from dice_envs import ReplyError, TextInterface
from helpers import both_games, finish, gym_id, make_env, play, random_action


def bluffers_table():
    position = {"first_player": 1, "dice": [[2, 3, 3, 4, 6]] + [[5] * 10] * 2}
    env = make_env("bluffers", position=position, num_players=3, num_dice=10)
    play(env, "bid 1x2", "bid 1x3")
    return env


def dwarven_table():
    dice = ["beer", "axe", "axe", "lantern", "bomb", "head", "head", "head"]
    gems = [{"red": 1}, {}, {"red": 2, "blue": 1}]
    return make_env("dwarven", position={"first_player": 1, "dice": dice, "gems": gems})


READINGS = {
    "bid 3x4": [
        *("three fours", "3 x 4's", "3x4", "Bid 3X4.", "I bid three 4s!", "3 4", "3×4", "３ｘ４"),
        *("three 4’s", "**three fours**", "3 dice showing 4", "3, 4", "I raise to three fours"),
        "Two fives is weak, and I won't call.\n**Move:** three fours",
    ],
    "bid 1x6": ["a six", "one 6", "a single six"],
    "bid 2x1": ["two aces", "a pair of ones"],
    "bid 21x6": ["twenty-one sixes", "21 sixes"],
    "bid 20x4": ["twenty fours"],
    "call": ["Bluff!", "call", "LIAR", "I call your bluff, player_2", "you're bluffing"],
    "spend bomb": ["use the bomb", "Spend a bomb."],
    "spend beer": ["reroll", "drink the beer", "roll again", "re-roll"],
    "spend lantern green": ["lantern green", "use my lantern for a green gem"],
    "commit axe": ["commit an axe", "set aside an ax", "commit axe for blue"],
    "challenge +1 blue": ["challenge for blue", "attack player 2 for their blue gems"],
    "challenge +1 red": ["challenge the next player for red", "spend head on player_2, red"],
    "challenge +2 red": ["challenge player_0 for red", "challenge +2 red"],
    "pass": ["pass", "I'm done", "end my turn"],
}


@pytest.mark.parametrize(("move", "reply"), [(m, r) for m, all_ in READINGS.items() for r in all_])
def test_replies_are_read_as_people_mean_them(move, reply):
    env = bluffers_table() if move.startswith(("bid", "call")) else dwarven_table()
    assert env.action_name(TextInterface(env).parse(reply)) == move


@pytest.mark.parametrize(
    ("table", "reply"),
    [
        *((bluffers_table, reply) for reply in ("", "hello", "34", "four", "twenty four", None)),
        *((bluffers_table, reply) for reply in ("three fours or call", "I don't call", "3x4 3x5")),
        *((bluffers_table, reply) for reply in ("one two", "3x7", "99x2", "-3 fours", "2.5 fours")),
        *((bluffers_table, reply) for reply in ("3 or 4 fives", "3 4 5", "9" * 5000, "x" * 10**6)),
        *(
            (dwarven_table, reply)
            for reply in ("axe", "spend lantern", "challenge for red", "roll")
        ),
        *((dwarven_table, reply) for reply in ("spend horns", "commit axe and pass", "don't pass")),
        *((dwarven_table, reply) for reply in ("commit two axes", "challenge player_1 for red")),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:30],
)
def test_an_unclear_or_illegal_reply_gets_a_message_with_the_legal_moves(table, reply):
    with pytest.raises(ReplyError, match="Legal moves: "):
        TextInterface(table()).parse(reply)


@both_games
def test_every_legal_moves_name_is_read_as_that_move(name):
    env, generator = make_env(name, num_players=3), np.random.default_rng(0)
    text = TextInterface(env)
    while env.view().to_move is not None:
        for action in np.flatnonzero(env.action_masks())[:12]:
            assert text.parse(env.action_name(action)) == action
        env.step(random_action(env, generator))


def test_the_prompt_shows_ones_own_dice_and_no_others():
    prompt = TextInterface(bluffers_table()).prompt()
    assert "player_0 (you) has 5 dice: 2 3 3 4 6" in prompt
    assert "5 5" not in prompt
    assert "bid 1x4 up to 25x4" in prompt


@both_games
def test_it_speaks_for_a_gymnasium_learner(name):
    env = gymnasium.make(gym_id(name), seat=1, num_players=4)
    env.reset(seed=0)
    text = TextInterface(env)
    assert "4 players" in text.rules()
    assert "player_1 (you)" in text.prompt()


def test_it_describes_a_game_that_everyone_has_left():
    env = make_env("bluffers")
    finish(env)
    assert TextInterface(env).prompt().endswith("wins.")
