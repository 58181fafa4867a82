"""Any of our games as a `pyspiel.Game`."""

import functools
import itertools
import json
import math
from typing import Any, ClassVar
from urllib.parse import quote, unquote

import pyspiel

from dice_envs.game import Game
from dice_envs.open_spiel.chance import MOST_OUTCOMES
from dice_envs.open_spiel.state import Observer, SpielState, pays_as_it_goes
from dice_envs.registry import is_registered, make_game, registered_game, registered_games
from dice_envs.runtime.core import MAX_SEATS

MOST_MOVES = 10**7  # OpenSpiel wants a bound, and games state none. Ours stay far below this
# OpenSpiel's parameters are numbers, flags and words. This one has all other options, as JSON.
OTHER_OPTIONS = "other_options"

Type = pyspiel.GameType


def load_game(game: str | Game, /, **options: Any) -> Any:
    """Make a game for OpenSpiel's algorithms.

    `pyspiel.load_game` takes the game's `str`. A roll is one chance node whose outcomes are the
    sets of faces, or several if there would be over 1,287. A draw from `uniform` takes four nodes,
    which choose its bytes.

    `information_state_string` lists every move, with the seat's view after it.
    `resample_from_infostate` gives the other seats new, fair dice, which they remember holding
    since the latest roll, and does not change `history()`. With `reward="dense"`, a seat is paid on
    its own turns and at the end, because OpenSpiel's learners read no other rewards. Dwarven Dice
    is general-sum, because everyone loses a truncated game.

    In OpenSpiel 2.0.2, `step` of the C++ `MCTSBot` and `ISMCTSBot` crashes the interpreter on any
    Python game. Call `step_with_policy`, as `OpenSpielPlayer` does.

    Args:
        game: A name that `make_game` takes, or a game.
        **options: The game's.

    Returns:
        A `pyspiel.Game`, whose `dice_game` is ours. Seats and action ids are the same in both.

    Raises:
        ValueError: If there is no such game, or an option is unknown or has a bad value.
    """
    ours = game.with_options(**options) if isinstance(game, Game) else make_game(game, **options)
    return _registered(type(ours))(_parameters(ours))


class SpielGame(pyspiel.Game):
    """`_registered` makes a subclass for each of our games."""

    dice_game_type: ClassVar[type[Game]]

    def __init__(self, parameters: dict[str, Any]) -> None:
        options = dict(parameters)
        options |= json.loads(unquote(options.pop(OTHER_OPTIONS, "{}")))
        self.dice_game = game = self.dice_game_type(**options)
        bound = math.inf if pays_as_it_goes(game) else game.max_return
        info = pyspiel.GameInfo(
            num_distinct_actions=game.num_actions,
            max_chance_outcomes=MOST_OUTCOMES,
            num_players=game.num_players,
            min_utility=-bound,
            max_utility=bound,
            utility_sum=0.0 if game.zero_sum else None,
            max_game_length=MOST_MOVES,
        )
        super().__init__(_game_type(game), info, _parameters(game))

    def new_initial_state(self) -> SpielState:
        return SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return 4 * MOST_MOVES

    def make_py_observer(self, kind: Any = None, params: Any = None) -> Observer:
        # Where no kind is asked for, OpenSpiel's C++ passes the parameters in its place.
        if not isinstance(kind, pyspiel.IIGObservationType):
            kind, params = pyspiel.IIGObservationType(perfect_recall=False), kind or params
        is_one_seats = kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if params or not (kind.public_info and is_one_seats):
            raise ValueError("an observer shows all that one seat sees, and takes no parameters")
        return Observer(self.dice_game, kind.perfect_recall)

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.dice_game,)


@functools.cache
def _registered(game_type: type[Game]) -> Any:
    """OpenSpiel reads a stored state by loading its game by name, so each game needs a name."""
    # It must be a class: OpenSpiel releases a registered function after Python has shut down.
    spiel_type = type(game_type.__name__, (SpielGame,), {"dice_game_type": game_type})
    pyspiel.register_game(_game_type(game_type()), spiel_type)
    return spiel_type


@functools.cache
def _short_name(game_type: type[Game]) -> str:
    """A subclass that keeps its parent's name and version must not replace it in OpenSpiel."""
    usual = f"dice_{game_type.name}_v{game_type.version}"
    game_id = game_type().id
    is_second = is_registered(game_id) and registered_game(game_id) is not game_type
    own = (f"{usual}_{game_type.__name__}{number or ''}" for number in itertools.count())
    names = itertools.chain([] if is_second else [usual], own)
    return next(name for name in names if name not in pyspiel.registered_names())


def _game_type(game: Game) -> Any:
    is_open, is_dense = game.perfect_information, pays_as_it_goes(game)
    kinds = Type.Information
    return Type(
        short_name=_short_name(type(game)),
        long_name=game.title,
        dynamics=Type.Dynamics.SEQUENTIAL,
        chance_mode=Type.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.PERFECT_INFORMATION if is_open else kinds.IMPERFECT_INFORMATION,
        utility=Type.Utility.ZERO_SUM if game.zero_sum else Type.Utility.GENERAL_SUM,
        reward_model=Type.RewardModel.REWARDS if is_dense else Type.RewardModel.TERMINAL,
        max_num_players=MAX_SEATS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=game.perfect_recall,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_plain_defaults(type(game)) | {OTHER_OPTIONS: quote("{}")},
    )


def _plain_defaults(game_type: type[Game]) -> dict[str, Any]:
    defaults = game_type().option_values()
    return {key: value for key, value in defaults.items() if isinstance(value, int | float | str)}


def _parameters(game: Game) -> dict[str, Any]:
    """The options that are not at their defaults. A parameter must have its default's type."""
    changed, plain = game.changed_options(), _plain_defaults(type(game))
    others = {
        key: changed.pop(key)
        for key in list(changed)
        if type(changed[key]) is not type(plain.get(key)) or not _survives(changed[key])
    }
    return changed | ({OTHER_OPTIONS: quote(json.dumps(others))} if others else {})


def _survives(value: Any) -> bool:
    """Whether a game's string gives the value back. It rounds floats, and has no way to quote."""
    is_a_word = isinstance(value, str) and value.isidentifier()
    return isinstance(value, int) or (is_a_word and value.lower() not in ("true", "false"))


for _known in registered_games().values():
    _registered(_known)
