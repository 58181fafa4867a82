"""Our games in OpenSpiel, and its bots at our tables."""

import copy
import importlib
import pickle
import random
import sys
from collections import Counter

import gymnasium
import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import ismcts, mcts
from scipy.stats import chisquare

import dice_envs
from dice_envs import IllegalActionError, make_game
from dice_envs.open_spiel import OpenSpielPlayer, load_game
from dice_envs.runtime.engine import Engine
from dice_training import play_match, solve
from helpers import ONE_DIE, gym_id, make_env

SHORT = {"num_players": 2, "bag": {"black": 4, "red": 2}}
TABLES = [
    ("bluffers", {}),
    ("bluffers", {"num_players": 4, "num_dice": [1, 2, 1, 3], "reward": "dense"}),
    ("bluffers", {"num_players": 4, "num_dice": 2, "eliminated": "terminate", "reward": "rank"}),
    ("bluffers", {"num_players": 4, "num_dice": 1, "single_round": True, "uneven_starts": 0.5}),
    ("dwarven", SHORT),
    ("dwarven", {"max_turns": 3, "reward": "dense"}),
]
DWARVEN_ROLL = "roll 1 3 3 3 4 5 5 6"  # a beer, three axes, a lantern, two bombs and a head
short_games = pytest.mark.parametrize(
    ("name", "options"), [("bluffers", {"num_players": 3, "num_dice": 2}), ("dwarven", SHORT)]
)


def rolled(state, chooser):
    while state.is_chance_node():
        state.apply_action(chooser.choices(*zip(*state.chance_outcomes(), strict=True))[0])
    return state


def decisions(game, seed):
    """Each state of a random game in which a seat is to move."""
    chooser, state = random.Random(seed), game.new_initial_state()
    while not rolled(state, chooser).is_terminal():
        yield state
        state = state.child(chooser.choice(state.legal_actions()))


def view_of(state, seat):
    return state._past[-1].engine().view(0, seat)


@pytest.mark.parametrize(("name", "options"), TABLES)
def test_it_passes_the_random_simulation_test(name, options):
    game = load_game(name, **options)
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)
    for again in (pyspiel.load_game(str(game)), pickle.loads(pickle.dumps(game))):
        assert again.dice_game.options == dice_envs.make_game(name, **options).options


@pytest.mark.slow
def test_a_game_of_ones_own_loads_and_seats_a_bot(own_game):
    env = own_game().Pig.env(target=10)
    pyspiel.random_sim_test(load_game("pig", target=10), 2, serialize=True, verbose=False)
    player = OpenSpielPlayer(lambda game, seat: pyspiel.make_uniform_random_bot(seat, 0))
    assert play_match(env, player, "random", games=2).unfinished == 0


def test_the_benchmark_has_the_moves_and_returns_of_our_environment():
    for seed in range(10):
        *_, last = states = list(decisions(load_game("bluffers", **ONE_DIE), seed))
        dice = [view_of(last, seat).dice for seat in range(2)]
        position = {"dice": dice, "first_player": states[0].current_player()}
        env = make_env("bluffers", position=position, **ONE_DIE)
        for state, action in zip(states, [*last.history()[3:], env.action_id("call")], strict=True):
            assert state.observation_tensor() == env.last()[0]["observation"].tolist()
            assert state.legal_actions() == np.flatnonzero(env.action_masks()).tolist()
            env.step(action)
        assert last.child(action).returns() == list(env.rewards.values())


def test_the_deal_is_fair():
    game, chooser = load_game("bluffers", num_dice=1, num_sides=3), random.Random(0)
    deals = Counter(str(rolled(game.new_initial_state(), chooser)) for _ in range(900))
    assert len(deals) == 3 * 3 * 2
    assert chisquare(list(deals.values())).pvalue > 0.001


def outcomes_of(state, chance=1.0):
    """Each state that the chance nodes from here lead to, with its probability."""
    if not state.is_chance_node():
        yield state, chance
        return
    assert sum(each for _, each in state.chance_outcomes()) == pytest.approx(1)
    for outcome, each in state.chance_outcomes():
        yield from outcomes_of(state.child(outcome), chance * each)


@pytest.mark.parametrize(
    ("name", "options", "moves"),
    [
        ("bluffers", {"num_dice": [2, 1], "num_sides": 3, "uneven_starts": 0.3}, []),
        ("bluffers", {"num_dice": 2, "num_sides": 3}, ["bid 1x2", "call"]),
        ("dwarven", {"bag": {"black": 5, "red": 2, "green": 1}}, ["spend bomb"]),
        ("dwarven", {}, ["spend axe", "spend axe", "spend axe", "spend bomb", "spend beer"]),
    ],
)
def test_the_chance_outcomes_have_the_engines_frequencies(name, options, moves):
    game, count = load_game(name, **options), 6000
    ours, state = game.dice_game, game.new_initial_state()
    while moves and state.is_chance_node():
        names = [state.action_to_string(each) for each in state.legal_actions()]
        state.apply_action(names.index(wanted) if (wanted := DWARVEN_ROLL) in names else 1)
    for move in moves[:-1]:
        rolled(state := state.child(ours.action_id(move)), random.Random(0))
    engine = Engine(ours, count, 0)
    if moves:
        engine.states[:] = state._past[-1].engine().states
        engine.seed(0)
        engine.step(engine.all_rows, np.full(count, action := ours.action_id(moves[-1])))
        state = state.child(action)
    else:
        engine.start(engine.all_rows)
    found = Counter(each.tobytes() for each in engine.observe_all(engine.all_rows))
    expected = Counter()
    for after, chance in outcomes_of(state):
        engine = after._past[-1].engine()
        expected[engine.observe_all(engine.all_rows).tobytes()] += count * chance
    assert len(expected) > 3 and found.keys() <= expected.keys()
    assert chisquare([found[key] for key in expected], [*expected.values()]).pvalue > 0.001


def test_a_large_roll_takes_several_nodes_and_the_last_call_takes_none():
    state = load_game("bluffers", num_dice=10, num_sides=12, single_round=True).new_initial_state()
    assert len(rolled(state, random.Random(0)).history()) == 1 + 2 * 4
    assert [len(view_of(state, seat).dice) for seat in (0, 1)] == [10, 10]
    assert state.child(0).child(state.get_game().dice_game.action_id("call")).is_terminal()


def test_an_outcome_that_cannot_happen_is_refused():
    state = (game := load_game("dwarven", bag={"black": 3, "red": 3})).new_initial_state().child(0)
    state.apply_action(state.string_to_action(DWARVEN_ROLL))
    state.apply_action(game.dice_game.action_id("spend axe"))
    assert [chance for _, chance in state.chance_outcomes()] == [0.5, 0.5]
    for outcome in (1, 5):
        with pytest.raises(IllegalActionError, match="chance_outcomes"):
            state.apply_action(outcome)


def test_one_round_has_a_tensor_that_tells_its_information_states_apart():
    game = load_game("bluffers", num_dice=1, num_sides=2, num_players=3, single_round=True)
    assert game.get_type().provides_information_state_tensor
    pairs = {
        (
            state.current_player(),
            state.information_state_string(),
            *state.information_state_tensor(),
        )
        for seed in range(300)
        for state in decisions(game, seed)
    }
    assert len(pairs) == len({each[:2] for each in pairs}) == len({e[:1] + e[2:] for e in pairs})
    assert {len(each) - 2 for each in pairs} == {game.information_state_tensor_size()}


@pytest.mark.slow
def test_cfr_plus_finds_the_value_that_our_solver_finds():
    options = {"num_dice": 1, "num_sides": 3, "single_round": True, "aces": "plain"}
    solver = pyspiel.CFRPlusSolver(game := load_game("bluffers", **options))
    for _ in range(60):
        solver.evaluate_and_update_policy()
    first_opens = game.new_initial_state().child(0)
    value = pyspiel.expected_returns(first_opens, solver.average_policy(), -1, True)[0]
    assert value == pytest.approx(solve(game.dice_game).value, abs=0.005)


def test_clones_meet_different_rolls():
    state = next(each for each in decisions(load_game("dwarven"), 0) if 0 in each.legal_actions())
    chooser = random.Random(0)
    assert state.child(0).is_chance_node()
    assert len({str(rolled(state.child(0), chooser)) for _ in range(10)}) > 5


def test_information_states_have_perfect_recall():
    game, pasts, repeats = load_game("bluffers", num_dice=[2, 1], num_sides=2), {}, 0
    for seed in range(200):
        own = [(), ()]  # each seat's earlier information states and actions
        for state in decisions(game, seed):
            seat, known = state.current_player(), state.information_state_string()
            actions = [each.action for each in state.full_history() if each.player == seat]
            past = (own[seat], actions, state.observation_tensor(), state.legal_actions())
            repeats += known in pasts and view_of(state, seat).last_showdown is not None
            assert pasts.setdefault(known, past) == past
            own[seat] += (known,)
    assert repeats > 10


@short_games
def test_a_resampled_state_keeps_all_that_the_seat_knows(name, options):
    game, sampler = load_game(name, **options), pyspiel.UniformProbabilitySampler(0, 0, 1)
    for state in decisions(game, 0):
        for seat in range(game.num_players()):
            before, other = str(state), state.resample_from_infostate(seat, sampler)
            assert other.information_state_string(seat) == state.information_state_string(seat)
            assert other.observation_tensor(seat) == state.observation_tensor(seat)
            assert (other.legal_actions(), str(state)) == (state.legal_actions(), before)


def test_a_resampled_rival_has_fair_dice_and_remembers_only_those():
    state = rolled(load_game("bluffers", num_dice=1).new_initial_state(), random.Random(0))
    for bid in range(3):
        state.apply_action(bid)
    chooser, faces = random.Random(0), Counter()
    for _ in range(300):
        other = state.resample_from_infostate(0, chooser.random)
        faces[dice := view_of(other, 1).dice] += 1
        assert all(f"dice={dice}" in line for line in other.information_state_string(1).split("\n"))
    assert len(faces) == 6 and chisquare(list(faces.values())).pvalue > 0.001


def test_bad_input_is_refused():
    state = next(decisions(game := load_game("bluffers"), 0))
    with pytest.raises(ValueError, match="did you mean 'num_dice'"):
        load_game("bluffers", numdice=1)
    for action in (game.dice_game.action_id("call"), 1000):
        with pytest.raises(IllegalActionError):
            state.apply_action(action)
    assert len(state.history()) == 3
    with pytest.raises(NotImplementedError, match="observation_tensor"):
        state.information_state_tensor()
    with pytest.raises(ValueError, match="function of"):
        OpenSpielPlayer(pyspiel.make_uniform_random_bot(0, 0))
    with pytest.raises(ValueError, match="RLAgentPolicy"):
        play_match(game.dice_game, OpenSpielPlayer(lambda game, seat: None), "random", games=2)


def test_without_the_library_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    monkeypatch.delitem(sys.modules, "dice_envs.open_spiel")
    with pytest.raises(ImportError, match=r'pip install "\.\[openspiel\]"'):
        importlib.import_module("dice_envs.open_spiel")


class Recorder:
    """A policy that keeps the states that it is given."""

    def __init__(self):
        self.states = []

    def action_probabilities(self, state):
        self.states.append(state)
        return dict.fromkeys(state.legal_actions(), 1.0)


@short_games
def test_a_seated_policy_gets_the_information_states_of_open_spiels_own_game(name, options):
    game, recorder = load_game(name, **options), Recorder()
    player = OpenSpielPlayer(lambda game, seat: recorder)
    for seat in range(game.num_players()):
        player.reset(game.dice_game, seat)
        before = None
        for state in decisions(game, 1):
            if before is not None:
                action = state.history()[len(before.history())]
                mover = before.current_player()
                player.observe(mover, before.action_to_string(action), view_of(state, seat))
            if state.current_player() == seat:
                player.act(view_of(state, seat), [])
                given = recorder.states[-1]
                assert given.information_state_string() == state.information_state_string()
                assert given.legal_actions() == state.legal_actions()
            before = state


def test_what_a_bot_is_given_does_not_depend_on_the_rivals_dice():
    def given(seed, rival):
        env = make_env("bluffers", seed, {"dice": [rival, [2, 3]], "first_player": 0})
        recorder = Recorder()
        player = OpenSpielPlayer(lambda game, seat: recorder)
        player.reseed(0)
        player.reset(env.game, 1)
        env.step(0)
        player.observe(0, "bid 1x1", env.view())
        player.act(env.view(), [])
        env.step(1)
        with pytest.raises(ValueError, match="observe"):
            player.act(env.view("player_1"), [])
        return recorder.states[0].serialize()

    assert given(0, [6, 6, 6]) == given(1, [1, 4, 5])


def python_ismcts(game, seat):
    stream = np.random.RandomState(seat)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, stream), 1, 40, random_state=stream)
    bot.set_resampler(lambda state, player: state.resample_from_infostate(player, stream.rand))
    return bot


@pytest.mark.slow
def test_ismcts_beats_random_play():
    env = dice_envs.bluffers.env(**ONE_DIE)
    assert play_match(env, OpenSpielPlayer(python_ismcts), "random", 80, seed=0).interval[0] > 0.5


def test_mcts_plays_dwarven_dice_in_python_and_in_cpp():
    def in_python(game, seat):
        stream = np.random.RandomState(0)
        return mcts.MCTSBot(game, 2, 2, mcts.RandomRolloutEvaluator(1, stream), random_state=stream)

    def in_cpp(game, seat):
        return pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2, 2, 9, False, 0, False)

    env = dice_envs.dwarven.env(max_turns=2, **SHORT)
    result = play_match(env, OpenSpielPlayer(in_python), OpenSpielPlayer(in_cpp), 2, seed=0)
    assert all(share.moves for share in result.table)


@pytest.mark.slow
def test_a_policy_that_mccfr_learned_in_open_spiel_wins_at_our_table():
    options = {"num_dice": 1, "num_sides": 3, "single_round": True}
    solver = pyspiel.ExternalSamplingMCCFRSolver(load_game("bluffers", **options))
    for _ in range(200):
        solver.run_iteration()
    policy, env = solver.average_policy(), dice_envs.bluffers.env(**options)
    for make_bot in (lambda *_: policy, lambda g, s: pyspiel.make_policy_bot(g, s, 0, policy)):
        assert play_match(env, OpenSpielPlayer(make_bot), "random", 600, seed=0).interval[0] > 0.5


def test_a_cpp_bot_fills_several_seats_of_an_environment_that_can_be_copied():
    player = OpenSpielPlayer(lambda game, seat: pyspiel.make_uniform_random_bot(seat, 0))
    env = gymnasium.make(gym_id("bluffers"), opponents=player, num_players=3, num_dice=2)
    info, is_over = env.reset(seed=0)[1], False
    while not is_over:
        env = copy.deepcopy(env)
        _, reward, is_over, _, info = env.step(info["action_mask"].argmax())
    assert reward != 0 and not info["forfeit"]


@pytest.mark.parametrize("name", ["bluffers", "dwarven"])
def test_a_seat_gets_all_its_dense_rewards_on_its_own_turns(name):
    game, chooser = load_game(name, reward="dense", num_players=3), random.Random(0)
    state, paid = rolled(game.new_initial_state(), chooser), np.zeros(game.num_players())
    while not state.is_terminal():
        paid[state.current_player()] += state.rewards()[state.current_player()]
        state.apply_action(chooser.choice(state.legal_actions()))
        rolled(state, chooser)
    assert paid.any()
    assert paid + state.rewards() == pytest.approx(state.returns())
    assert sum(state.returns()) == pytest.approx(0)


def test_a_subclass_leaves_the_shipped_game_its_name_and_options_survive_the_string():
    shipped = make_game("bluffers", uneven_starts=0.123456789012, aces="plain")
    own = type("Mine", (type(shipped),), {})(**shipped.option_values())
    for game in (own, shipped):
        again = pyspiel.load_game(str(load_game(game))).dice_game
        assert (type(again), again.options) == (type(game), game.options)
