"""Each house rule and ruling, in a position that is set up by hand."""

import numpy as np
import pytest

from dice_envs import IllegalActionError, ReplyError, TextInterface, check_game, make_bot, make_game
from dice_envs.bluffers.house_rules import REGAIN_ROUNDS
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from helpers import make_env, play
from reference.bluffers import PERUDO


def table(*hands, **options):
    """Seat 0 opens."""
    position = {"first_player": 0, "dice": list(hands)}
    return make_env("bluffers", position=position, num_players=len(hands), **options)


def cheapest(env):
    """The lowest quantity that may be bid on each face."""
    bids = env.action_masks()[: env.game.options.num_bids].reshape(-1, 6)
    return [int(column.argmax()) + 1 if column.any() else None for column in bids.T]


def paid(env):
    return pytest.approx([env.rewards.get(agent, 0) for agent in env.possible_agents])


def show(env, *hands):
    """Replaces the dice that were rolled."""
    for seat, hand in enumerate(hands):
        assert len(hand) == env.view().dice_counts[seat]
        env._engine.states["hands"][0, seat] = np.bincount(np.array(hand, int), minlength=16)


def section(env, name):
    return env.last()[0]["observation"][env.game.layout[name]].tolist()


def palifico_round(**options):
    """Seat 0 has fallen to one die. Seat 2 started with one."""
    env = table([2, 2], [3, 3, 3], [4], **PERUDO | options)
    play(env, "bid 1x6", "call")
    show(env, [1], [1, 5, 5], [5])
    return env


@pytest.mark.parametrize(
    ("moves", "lowest"),
    [
        ((), [None, 1, 1, 1, 1, 1]),
        (("bid 4x6",), [2, 5, 5, 5, 5, 5]),
        (("bid 5x3",), [3, 6, 6, 5, 5, 5]),
        (("bid 3x3", "bid 2x1"), [3, 5, 5, 5, 5, 5]),
        (("bid 9x3", "bid 5x1"), [6, None, None, None, None, None]),
    ],
)
def test_perudos_aces_halve_and_double_the_quantity(moves, lowest):
    env = table([2] * 5, [3] * 5, aces="perudo")
    play(env, *moves)
    assert cheapest(env) == lowest
    assert [f"bid {bid.quantity}x{bid.face}" for bid in env.view().bids] == list(moves)


@pytest.mark.parametrize("aces", ["perudo", "wild_no_bid", "wild_high"])
def test_in_a_palifico_round_aces_are_plain_and_only_one_die_changes_the_face(aces):
    env = palifico_round(aces=aces, opener="winner")
    assert (env.view().palifico, env.view().to_move, section(env, "palifico")) == (True, 0, [1])
    assert cheapest(env) == [1] * 6
    play(env, "bid 2x1")
    assert cheapest(env) == [3, None, None, None, None, None]
    play(env, "bid 3x1")
    assert cheapest(env) == [4, 3, 3, 3, 3, 3]
    play(env, "bid 4x5")
    assert section(env, "bid_odds")[0] == pytest.approx(6**-4)
    play(env, "call")
    shown = env.view().last_showdown
    assert (shown.palifico, shown.matching, shown.loser) == (True, 3, 2)
    assert not env.view().palifico


def test_a_palifico_round_takes_three_players_with_dice():
    env = table([2, 2], [3, 3], [], **PERUDO)
    play(env, "bid 1x6", "call")
    assert (env.view().dice_counts, env.view().palifico) == ((1, 2, 0), False)


@pytest.mark.parametrize("falls_first", [True, False])
def test_there_is_no_second_palifico_round_nor_one_for_who_started_with_one_die(falls_first):
    env = table([2] * (1 + falls_first), [3] * 5, [4] * 5, **PERUDO)
    if falls_first:
        play(env, "bid 1x6", "call")
        show(env, [2], [3] * 5, [4] * 5)
        play(env, "bid 1x2", "call")
        show(env, [2], [3] * 4, [4] * 5)
        play(env, "bid 1x3", "bid 5x4", "spot on")
    else:
        play(env, "bid 1x2", "bid 1x3", "bid 5x4", "spot on")
    assert (env.view().dice_counts[0], env.view().had_palifico) == (2, (0,))
    assert section(env, "had_palifico") == [1, 0, 0]
    play(env, f"bid {sum(env.view().dice_counts)}x6")
    show(env, *([2] * count for count in env.view().dice_counts))
    play(env, "call")
    assert (env.view().dice_counts[0], env.view().palifico) == (1, False)


def test_of_several_who_fall_together_the_first_after_the_claimer_has_the_palifico_round():
    env = table([2, 2], [3, 3, 3], [4, 4, 4], [5, 5], palifico=True, spot_on="others_lose")
    play(env, "bid 2x2", "spot on")
    view = env.view()
    assert (view.dice_counts, view.to_move, view.palifico) == ((1, 3, 2, 1), 3, True)
    assert (view.had_palifico, view.last_showdown.losers) == ((0, 3), (0, 2, 3))


@pytest.mark.parametrize(
    ("spot_on", "num_dice", "bid", "counts", "rewards"),
    [
        ("regain", 5, "bid 3x2", (2, 3, 2), [-0.5, 1, -0.5]),
        ("regain", [5, 2, 5], "bid 3x2", (2, 2, 2), [0, 0, 0]),
        ("regain", 5, "bid 2x2", (2, 1, 2), [0.5, -1, 0.5]),
        ("others_lose", 5, "bid 3x2", (1, 2, 1), [-0.5, 1, -0.5]),
        ("others_lose", 5, "bid 4x2", (2, 1, 2), [0.5, -1, 0.5]),
    ],
)
def test_a_claim_moves_the_dice_and_the_claimer_opens(spot_on, num_dice, bid, counts, rewards):
    options = {"spot_on": spot_on, "num_dice": num_dice, "reward": "dense", "opener": "winner"}
    env = table([2, 2], [1, 3], [4, 4], **options)
    play(env, bid)
    if spot_on == "regain":
        assert section(env, "can_regain") == [num_dice == 5]
    play(env, "spot on")
    assert (env.view().dice_counts, env.view().to_move, rewards) == (counts, 1, paid(env))
    assert env.view().last_showdown.regained == (counts[1] == 3)


def test_after_a_claimer_who_is_out_the_next_player_opens():
    env = table([2, 2], [3], [4, 4], spot_on="regain")
    play(env, "bid 1x2", "spot on")
    assert (env.view().dice_counts, env.view().to_move) == ((2, 0, 2), 2)


@pytest.mark.parametrize(("bid", "winners"), [("bid 2x2", (1,)), ("bid 1x2", (0, 2))])
def test_in_a_single_round_a_right_claim_wins_alone(bid, winners):
    env = table([2, 2], [3, 3], [4, 4], single_round=True, **PERUDO)
    play(env, bid, "spot on")
    assert (env.view().winners, env.view().palifico) == (winners, False)


def test_a_claim_needs_a_bid_and_a_usual_round():
    opening, palifico = table([2], [3], spot_on="regain"), palifico_round()
    play(palifico, "bid 1x5")
    assert opening.game.action_names[-3:] == ("bid 10x6", "spot on", "call")
    for env in (opening, palifico):
        with pytest.raises(IllegalActionError, match=r"\(spot on\) is not legal now"):
            play(env, "spot on")


def test_claims_that_are_always_right_cannot_go_on_for_ever():
    env = table([1], [2], num_dice=1, num_sides=2, spot_on="regain")
    env._engine.states["showdowns"] = REGAIN_ROUNDS - 1
    play(env, "bid 2x2", "spot on", "bid 2x2")
    assert np.flatnonzero(env.action_masks()).tolist() == [env.action_id("call")]


@pytest.mark.parametrize(("bid", "opener"), [("bid 2x2", 0), ("bid 3x2", 1)])
def test_the_winner_of_a_call_may_open(bid, opener):
    env = table([2, 2], [3, 3], [4, 4], opener="winner")
    play(env, bid, "call")
    assert env.view().to_move == opener


@pytest.mark.parametrize("eliminated", ["wait", "terminate"])
def test_rank_pays_by_place_and_those_who_go_out_together_tie(eliminated):
    env = table([2], [3], [4], [5, 5], reward="rank", spot_on="others_lose", eliminated=eliminated)
    play(env, "bid 1x6", "call")
    assert [-1 * (eliminated == "terminate"), 0, 0, 0] == paid(env)
    if eliminated == "terminate":
        env.step(None)
    show(env, [], [3], [4], [5, 5])
    play(env, "bid 1x2", "bid 1x3", "spot on")
    assert [-1 * (eliminated == "wait"), 0, 0, 1] == paid(env)


def test_under_rank_a_forfeit_is_last_among_those_with_dice():
    env = table([2], [3], [], [5], [6], reward="rank", illegal_action="forfeit")
    play(env, "call")
    assert paid(env) == [-0.5, 0.5, -1, 0.5, 0.5]


def test_under_rank_all_but_the_loser_of_a_single_round_tie():
    env = table([2], [3], [4], reward="rank", single_round=True)
    play(env, "bid 1x6", "call")
    assert paid(env) == [-1, 0.5, 0.5]


@pytest.mark.parametrize(
    ("move", "rewards"),
    [("spend axe", [-1, 2 / 3, 2 / 3, -1 / 3]), ("pass", [-1] * 4), ("roll", [-1] + [1 / 3] * 3)],
    ids=["finished", "truncated", "forfeited"],
)
def test_dwarven_dice_ranks_by_points(move, rewards):
    gems = [{}, {"black": 60}, {"blue": 12}, {"red": 5}]
    position = {"first_player": 0, "dice": ["axe"] * 8, "gems": gems}
    position["table"] = {"purple": 4, "green": 3}
    options = {"num_players": 4, "max_turns": 1, "reward": "rank", "illegal_action": "forfeit"}
    env = make_env("dwarven", position=position, **options)
    play(env, move)
    assert rewards == paid(env)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"aces": "perudo", "raise_rule": "monotone"}, "aces='perudo'.*raise_rule='monotone'"),
        ({"spot_on": True}, "spot_on must be one of 'off', 'regain', 'others_lose'"),
        ({"palifico": "yes"}, "palifico must be True or False"),
        ({"opener": "winer"}, "did you mean 'winner'"),
    ],
)
def test_bad_house_rules_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        make_game("bluffers", **options)


def test_yamls_bare_off_is_understood():
    assert make_game("bluffers", spot_on=False).options.spot_on == "off"


@pytest.mark.parametrize(
    ("options", "extra"),
    [
        ({"aces": "perudo", "opener": "winner", "reward": "rank"}, 0),
        ({"palifico": True}, 1),
        ({"spot_on": "others_lose"}, 2),
        (PERUDO, 6),
    ],
)
def test_the_observation_grows_only_as_needed(options, extra):
    game, usual = make_game("bluffers", **options), make_game("bluffers")
    assert game.observation_size == usual.observation_size + extra
    assert all(game.layout[name] == part for name, part in usual.layout.items())
    assert len(game.symmetry().actions.roles) == game.num_actions
    assert len(game.symmetry().observation.roles) == game.observation_size


def test_perudo_keeps_the_contract_of_a_game():
    check_game(make_game("bluffers", num_players=3, num_dice=2, reward="rank", **PERUDO), games=3)


def test_a_stored_palifico_round_must_fit_the_rules():
    states = palifico_round()._engine.states
    assert states["in_palifico"][0]
    fits = [
        make_game("bluffers", num_players=3, palifico=palifico).are_in_play(states).item()
        for palifico in (True, False)
    ]
    assert fits == [True, False]


def test_the_words_tell_of_the_house_rules():
    env = table([2, 2], [3, 3, 3], [4, 4], **PERUDO)
    text = TextInterface(env)
    assert all(words in text.rules() for words in ("half the quantity", "spot on", "palifico"))
    play(env, "bid 1x2")
    assert text.prompt().endswith("spot on, call")
    for reply in ("Calza!", "spot on", "Exact", "I call it spot-on.", '{"action": "spot_on"}'):
        assert env.action_name(text.parse(reply)) == "spot on"
    for reply in ("not spot on", "calza, or call", "I could say exact"):
        with pytest.raises(ReplyError):
            text.parse(reply)
    play(env, "bid 1x3")
    before = env.view()
    play(env, "spot on")
    claim, palifico = env.game.narrate(before, env.action_id("spot on"), env.view())
    assert claim.startswith("player_2 claims spot on for player_1's 1x3")
    assert claim.endswith("With 3 matching, player_2 loses a die.")
    assert palifico.startswith("player_2 opens a palifico round")
    assert "This is a palifico round" in text.prompt()


def bots_moves(env, name):
    seen = env.last()[0]
    chances = make_bot(name, env).probabilities(seen["observation"][None], env.action_masks()[None])
    return env.action_name(chances.argmax())


@pytest.mark.parametrize("bot", ["probabilistic", "bluffer", "bayesian"])
def test_a_bot_claims_spot_on_when_that_is_its_best_move(bot):
    env = table([2], [6, 6], aces="plain", spot_on="regain")
    play(env, "bid 2x6")
    assert bots_moves(env, bot) == "spot on"


@pytest.mark.parametrize("bot", ["probabilistic", "bluffer", "bayesian"])
def test_a_bot_counts_no_wild_aces_in_a_palifico_round(bot):
    env = palifico_round()
    show(env, [2], [1, 1, 1], [3])
    play(env, "bid 2x6")
    assert bots_moves(env, bot) == "call"


@pytest.mark.parametrize("bot", ["random", "probabilistic", "bluffer", "bayesian"])
@pytest.mark.parametrize("sides", [2, 6])
def test_the_bots_games_end_though_dice_come_back(bot, sides):
    game = make_game("bluffers", num_players=3, num_dice=2, num_sides=sides, **PERUDO)
    engine, agent, random = Engine(game, 20, seed=0), game.make_bot(bot), np.random.default_rng(0)
    rows = engine.all_rows
    engine.start(rows)
    for _ in range(20 * REGAIN_ROUNDS):
        if not len(rows := rows[engine.states["status"][rows] == 0]):
            break
        chances = agent.probabilities(*engine.observe(rows))
        actions = sample(chances, random.random(len(rows)))
        assert not engine.mark_illegal(rows, actions)
        engine.step(rows, actions)
    assert engine.states["won"].sum() == 20


def test_a_seat_that_leaves_with_the_middle_rank_terminates_at_once():
    env = table([2], [3], [3], [3], [3], num_dice=1, reward="rank", eliminated="terminate")
    for place in (-1, -0.5, 0):
        play(env, f"bid {len(env.agents)}x1", "call")
        assert env.last()[1:3] == (place, True)
        env.step(None)
