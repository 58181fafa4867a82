"""Each game's record, and its own kinds of network."""

from dice_envs.bluffers import BluffersDice
from dice_envs.dwarven import DwarvenDice
from dice_envs.game import Game
from dice_envs.registry import check_class
from dice_envs.text.wording import listed
from dice_training.games.bluffers.record import BLUFFERS, BY_FACE
from dice_training.games.dwarven.record import BY_SYMBOL, DWARVEN
from dice_training.games.record import GameRecord

RECORDS: dict[type[Game], GameRecord] = {BluffersDice: BLUFFERS, DwarvenDice: DWARVEN}
# The kinds of network that play only one game.
GAME_NETWORKS = {"by_face": BY_FACE, "by_symbol": BY_SYMBOL}
_EMPTY = GameRecord()


def register_record(game_type: type[Game], record: GameRecord) -> None:
    """Tell the tools what they can offer for a game. This replaces any record that it had.

    Args:
        game_type: A subclass of `Game`. Another name or version of it does not inherit the record.
        record: What they can offer.

    Raises:
        ContractError: If `game_type` is not a game.
    """
    check_class(game_type)
    RECORDS[game_type] = record


def record_of(game: Game | type[Game]) -> GameRecord:
    same = (
        r for g, r in reversed(RECORDS.items()) if (g.name, g.version) == (game.name, game.version)
    )
    return next(same, _EMPTY)


def games_with(feature: str) -> list[type[Game]]:
    return [game_type for game_type, record in RECORDS.items() if getattr(record, feature)]


def titles_with(feature: str) -> str:
    """For a message that says which games have what this one lacks."""
    return listed((game_type.title for game_type in games_with(feature)), "or")
