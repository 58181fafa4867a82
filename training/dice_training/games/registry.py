"""Each game's record, and its own kinds of network."""

import functools
import warnings
from dataclasses import replace

from dice_envs.bluffers import BluffersDice
from dice_envs.dwarven import DwarvenDice
from dice_envs.game import RULE_KERNELS, Game, overrides
from dice_envs.registry import check_class
from dice_envs.text.wording import listed
from dice_training.games.bluffers.record import BLUFFERS, BY_FACE
from dice_training.games.dwarven.record import BY_SYMBOL, DWARVEN
from dice_training.games.record import GameRecord

RECORDS: dict[type[Game], GameRecord] = {BluffersDice: BLUFFERS, DwarvenDice: DWARVEN}
# The kinds of network that play only one game.
GAME_NETWORKS = {"by_face": BY_FACE, "by_symbol": BY_SYMBOL}
_EMPTY = GameRecord()
_OBSERVATION = ("write_observation", "observation_sections")
# What a variant loses, the parts that it loses this by overriding (or none, for always), and the
# fields of the record that this is.
_NOT_INHERITED: list[tuple[str, tuple[str, ...], str]] = [
    (
        "the shipped agents",
        (),
        "pretrained_tables pretrained_v1 pretrained_v2 pretrained_v3 expert players",
    ),
    ("the suites", (), "suites held_out"),
    (
        "the solver and the exact best response",
        (*RULE_KERNELS, *_OBSERVATION),
        "solve load_strategy best_response stand_ins",
    ),
    ("the quick action values", RULE_KERNELS, "sample_outcomes chance_right"),
    ("its own kind of network", _OBSERVATION, "network_defaults policy_plots"),
    ("its page in the browser", ("view",), "table reveals read_hands"),
]


def register_record(game_type: type[Game], record: GameRecord) -> None:
    """Tell the tools what they can offer for a game. This replaces any record that it had.

    Args:
        game_type: A subclass of `Game`. A subclass of that with another name or version inherits
            what still holds of the record, and a warning says once what does not.
        record: What they can offer.

    Raises:
        ContractError: If `game_type` is not a game.
    """
    check_class(game_type)
    RECORDS[game_type] = record
    _inherited.cache_clear()


def record_of(game: Game | type[Game]) -> GameRecord:
    same = (
        r for g, r in reversed(RECORDS.items()) if (g.name, g.version) == (game.name, game.version)
    )
    game_type = game if isinstance(game, type) else type(game)
    return next(same, None) or _inherited(game_type)


@functools.cache
def _inherited(game_type: type[Game]) -> GameRecord:
    if (base := next((each for each in game_type.__mro__ if each in RECORDS), None)) is None:
        return _EMPTY
    record, lost = RECORDS[base], list[str]()
    for tool, parts, names in _NOT_INHERITED:
        blank = {name: getattr(_EMPTY, name) for name in names.split()}
        has_it = any(getattr(record, name) != value for name, value in blank.items())
        if has_it and (not parts or overrides(game_type, base, *parts)):
            record, lost = replace(record, **blank), [*lost, tool]
    if lost:
        warnings.warn(
            f"{game_type.__name__} has the training defaults and the tools of {base.title}, except "
            f"for {listed(lost)}. To choose for yourself, call register_record",
            stacklevel=3,
        )
    return record


def games_with(feature: str) -> list[type[Game]]:
    return [game_type for game_type, record in RECORDS.items() if getattr(record, feature)]


def titles_with(feature: str) -> str:
    """For a message that says which games have what this one lacks."""
    return listed((game_type.title for game_type in games_with(feature)), "or")
