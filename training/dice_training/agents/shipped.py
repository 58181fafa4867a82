"""The agents that come with the package."""

import functools
import warnings
from collections.abc import Iterator

from dice_envs.agents import Agent, as_agent
from dice_envs.errors import advice
from dice_envs.game import Game
from dice_envs.players import Player, as_entrant
from dice_envs.text.wording import listed
from dice_training.agents.other_tables import (
    TrainedElsewhereWarning,
    moved_with_a_note,
    stored_network,
)
from dice_training.games.record import NEWEST_VERSION, PRETRAINED
from dice_training.games.registry import RECORDS, record_of
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.ensemble import Ensemble
from dice_training.storage.archive import read_archive, shipped_file


def pretrained_files(game: Game, version: int = NEWEST_VERSION) -> dict[int, str]:
    """By number of players, the name of the shipped network's file."""
    record = record_of(game)
    first = {players: f"{game.name}_{players}p" for players in record.pretrained_tables}
    for later in (record.pretrained_v1, record.pretrained_v2, record.pretrained_v3)[:version]:
        first |= later
    return first


@functools.lru_cache(maxsize=64)  # the browser asks after every move, and the answer reads a file
def has_pretrained(game: Game, version: int = NEWEST_VERSION) -> bool:
    """Whether that version was trained for this table and these rules."""
    nearest = next(_networks_near(game, "pretrained", version), None)
    return nearest is not None and not nearest.game.differences(game)


def load_pretrained(
    game: Game, name: str = "pretrained", version: int = NEWEST_VERSION
) -> LearnedAgent:
    """The network for this table, or else the nearest that can move to it."""
    for network in _networks_near(game, name, version):
        if seated := moved_with_a_note(network, game):
            return seated
    raise _no_such_table(game, name, version)


def load_expert(game: Game, version: int = NEWEST_VERSION) -> Agent:
    record, plain = record_of(game), game.without_extra_sections()
    make = record.expert or (lambda game, load: load())
    versions = sorted({min(version, each) for each in record.expert_versions(plain)})

    def load_networks() -> Agent:
        networks = [load_pretrained(plain, "expert", each) for each in versions]
        if version >= 3 and (file := record.expert_file(plain)):
            own = stored_network(read_archive(shipped_file(file), "checkpoint"), "expert", plain)
            networks.append(own.moved_to(plain))
        return Ensemble(networks) if len(networks) > 1 else networks[0]

    expert = make(plain, load_networks)
    if record.pretrained_tables and getattr(expert, "game", plain).differences(plain):
        raise _no_such_table(plain, "expert")
    return as_agent(expert, game)


def load_shipped(name: str, game: Game) -> Agent | Player:
    if name in PRETRAINED:
        return load_pretrained(game, name, PRETRAINED[name])
    if name == "expert":
        return load_expert(game)
    if name in (held_out := record_of(game).held_out):
        return as_entrant(held_out[name](game), game)
    if (make := record_of(game).players.get(name)) is None:
        players = (each.title for each, r in RECORDS.items() if name in (*r.players, *r.held_out))
        raise ValueError(f"{name} plays {listed(players, 'or')}, not {game.title}")
    return make(game, lambda part: as_agent(_load_part(part, game, name), game))


def _load_part(part: str, game: Game, owner: str) -> Agent | Player:
    """An agent that a shipped player builds on. Only its network warns, under the owner's name."""
    if part in PRETRAINED:
        return load_pretrained(game, owner, PRETRAINED[part])
    with warnings.catch_warnings(action="ignore", category=TrainedElsewhereWarning):
        return load_shipped(part, game)


def all_shipped_names() -> list[str]:
    return [
        *PRETRAINED,
        "expert",
        *(name for record in RECORDS.values() for name in (*record.players, *record.held_out)),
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


def _networks_near(game: Game, name: str, version: int) -> Iterator[LearnedAgent]:
    files = pretrained_files(game, version)
    for size in sorted(files, key=lambda size: abs(size - game.num_players)):
        yield stored_network(read_archive(shipped_file(files[size]), "checkpoint"), name, game)


def _no_such_table(game: Game, name: str, version: int = NEWEST_VERSION) -> ValueError:
    if not (sizes := sorted(pretrained_files(game, version))):
        return ValueError(
            f"{game.title} has no {name} agent. Train one with {advice('train', 'dice train')}, "
            f"or name a bot: {', '.join(game.bots)}"
        )
    changes = " ".join(
        f'--set "env.{key}={value}"'
        if isinstance(value, dict)
        else f"--set env.{key}={str(value).replace(' ', '')}"
        for key, value in game.changed_options().items()
    )
    values = {"game": game.name, "env": game.changed_options()}
    return ValueError(
        f"{name} plays {game.title} with {sizes[0]} to {sizes[-1]} players and the default "
        f"rules. Train an agent for your options with"
        + advice(f" train(make_config({values}), out)", f": dice train {game.name} {changes}")
    )
