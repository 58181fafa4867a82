"""The agents that come with the package."""

from collections.abc import Iterator
from pathlib import Path

from dice_envs.agents import Agent, as_agent
from dice_envs.game import Game
from dice_envs.players import Player
from dice_envs.text.wording import listed
from dice_training.agents.other_tables import moved, moved_with_a_note, stored_network
from dice_training.games.record import DEFAULT_VERSION, PRETRAINED
from dice_training.games.registry import RECORDS, record_of
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.archive import read_archive, shipped_file


def training_aids() -> dict[str, Path]:
    """Networks that configs may name, to spar with or to start from."""
    aids = (aid for record in RECORDS.values() for aid in record.training_aids.items())
    return {name: shipped_file(file) for name, file in aids}


def pretrained_config(game: Game, version: int = DEFAULT_VERSION) -> str:
    """The name of the shipped config that trains the network for this table, and of its file."""
    if version and (shared := record_of(game).pretrained_for_all):
        return shared
    is_default = game.num_players == type(game)().num_players
    return game.name if is_default else f"{game.name}_{game.num_players}p"


def has_pretrained(game: Game, version: int = DEFAULT_VERSION) -> bool:
    """Whether that version was trained for this table and these rules."""
    record = record_of(game)
    if not (
        (version and record.pretrained_for_all) or game.num_players in record.pretrained_tables
    ):
        return False
    return not type(game)(num_players=game.num_players).differences(game)


def load_pretrained(
    game: Game, name: str = "pretrained", version: int = DEFAULT_VERSION
) -> LearnedAgent:
    """The network for this table, or else the nearest that can move to it."""
    if has_pretrained(game, version):
        return _network(game, name, version)
    for network in _networks_near(game, name, version):
        if seated := moved_with_a_note(network, game):
            return seated
    raise _no_such_table(game, name)


def load_expert(game: Game) -> Agent:
    record = record_of(game)
    if not has_pretrained(game) and (record.expert is None or record.pretrained_tables):
        # Where the nearest table's network is bound to its rules, so is the expert's search.
        nearest = next(_networks_near(game, "expert", version=0), None)
        if nearest is None or not moved(nearest, game):
            raise _no_such_table(game, "expert")
    make = record.expert or (lambda game, load: load())
    return as_agent(make(game, lambda: load_pretrained(game, "expert")), game)


def load_shipped(name: str, game: Game) -> Agent | Player:
    if name in PRETRAINED:
        return load_pretrained(game, name, PRETRAINED[name])
    if name == "expert":
        return load_expert(game)
    if (make := record_of(game).players.get(name)) is None:
        players = (each.title for each, record in RECORDS.items() if name in record.players)
        raise ValueError(f"{name} plays {listed(players, 'or')}, not {game.title}")
    return make(game, lambda other: as_agent(load_shipped(other, game), game))


def all_shipped_names() -> list[str]:
    return [
        *PRETRAINED,
        "expert",
        *(name for record in RECORDS.values() for name in record.players),
    ]


def shipped_names(game: Game | type[Game]) -> list[str]:
    """Those that play this game under some options, without the numbered versions."""
    record = record_of(game)
    names = (
        ["pretrained", "expert"] if record.pretrained_tables else ["expert"] * bool(record.expert)
    )
    return [*names, *record.players]


def strongest_agent(game: Game) -> str:
    return "expert" if has_pretrained(game) else list(game.bots)[-1]


def _network(game: Game, name: str, version: int) -> LearnedAgent:
    content = read_archive(shipped_file(pretrained_config(game, version)), "checkpoint")
    return stored_network(content, name, game.num_players)


def _networks_near(game: Game, name: str, version: int) -> Iterator[LearnedAgent]:
    record, players = record_of(game), game.num_players
    sizes = [players] if version and record.pretrained_for_all else record.pretrained_tables
    nearest_first = sorted(sizes, key=lambda size: abs(size - players))
    return (_network(type(game)(num_players=size), name, version) for size in nearest_first)


def _no_such_table(game: Game, name: str) -> ValueError:
    if not (sizes := record_of(game).pretrained_tables):
        return ValueError(
            f"{game.title} has no {name} agent. Train one with dice train, or name a bot: "
            f"{', '.join(game.bots)}"
        )
    defaults = type(game)().option_values()
    changes = " ".join(
        f"--set env.{key}={str(value).replace(' ', '')}"
        for key, value in game.option_values().items()
        if value != defaults[key]
    )
    return ValueError(
        f"{name} plays {game.title} with {sizes[0]} to {sizes[-1]} players and the default "
        f"rules. Train an agent for your options with: dice train {game.name} {changes}"
    )
