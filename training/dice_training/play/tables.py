"""The open tables, and the agents that may sit at them."""

import functools
import json
import secrets
import time
import warnings
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from fastapi import HTTPException

from dice_envs.agents import Agent
from dice_envs.game import Game
from dice_envs.players import Player
from dice_envs.runtime.checks import check_choice
from dice_training.agents.loading import built_in, find_file, load_agent, stored_game
from dice_training.agents.other_tables import TrainedElsewhereWarning, changes_in_words
from dice_training.agents.shipped import shipped_names
from dice_training.play.session import HUMAN, Session, load_at_table

MOST_TABLES = 200
IDLE_SECONDS = 3600
MOST_REMEMBERING = 32

Loaded = tuple[Agent | Player, list[str]]
Place = tuple[str, str, int]  # an agent's name, the game, and how many earlier seats have that name


class Tables:
    def __init__(self, most: int, idle_seconds: float) -> None:
        self._most, self._idle_seconds = most, idle_seconds
        self._open: OrderedDict[str, tuple[Session, float]] = OrderedDict()  # longest idle first
        self._prefix = secrets.token_urlsafe(3)  # tells this server's keys from an earlier one's

    def add(self, session: Session) -> str:
        """When all places are taken, a finished game gives up its own."""
        self._expire()
        if len(self._open) >= self._most:
            finished = (key for key, (old, _) in self._open.items() if old.to_move is None)
            if (key := next(finished, None)) is None:
                raise HTTPException(429, f"all {self._most} tables are in use; leave one, or wait")
            del self._open[key]
        key = self._prefix + secrets.token_urlsafe(12)
        self._open[key] = session, time.monotonic()
        return key

    def get(self, key: str) -> Session:
        self._expire()
        if key not in self._open:
            if key.startswith(self._prefix):
                raise HTTPException(404, "this game is gone: it was ended, or left unused too long")
            raise HTTPException(404, "this game is gone: the server has restarted since it began")
        session, _ = self._open.pop(key)
        self._open[key] = session, time.monotonic()
        return session

    def remove(self, key: str) -> None:
        self.get(key)
        del self._open[key]

    def _expire(self) -> None:
        oldest_kept = time.monotonic() - self._idle_seconds
        while self._open and next(iter(self._open.values()))[1] < oldest_kept:
            self._open.popitem(last=False)


class Roster:
    """A request picks among these names. It never supplies a path or a module of its own."""

    def __init__(self, specs: Sequence[str], allow_pickle: bool) -> None:
        self._allow_pickle = allow_pickle
        self._load = functools.lru_cache(maxsize=32)(self._load_anew)
        self._remembering: dict[Place, Player] = {}  # least recently seated first
        self._extras = {spec: stored_game(spec) for spec in specs if spec not in built_in()}
        for spec, game in self._extras.items():
            if spec == HUMAN:
                raise ValueError(f"{HUMAN!r} stands for the player; name that agent ./{HUMAN}")
            if game is None and not (":" in spec or find_file(spec)):
                load_agent(spec)  # raises, and says what is wrong with it

    def names(self, game: Game) -> list[str]:
        return [*game.bots, *shipped_names(game), *self.own_names(game)]

    def own_names(self, game: Game) -> list[str]:
        return [spec for spec, own in self._extras.items() if own is None or own.id == game.id]

    def own_options(self) -> dict[str, dict[str, Any]]:
        return {spec: game.option_values() for spec, game in self._extras.items() if game}

    def agent(self, name: str, game: Game, asked_for: Game) -> Agent | Player:
        remembering = self._remembering.get((name, repr((game, asked_for)), 0))
        return remembering or self._loaded(name, game, asked_for)[0]

    def open_table(self, game: Game, players: Sequence[str], seed: Any, asked_for: Game) -> Session:
        """A player that remembers comes from the table at which it last sat.

        If that game is unfinished, a copy takes the seat, and later games go on from the copy.
        """
        rules = repr((game, asked_for))
        places = [(name, rules, players[:at].count(name)) for at, name in enumerate(players)]
        agents = [
            None
            if name == HUMAN
            else self._remembering.get(place) or self.agent(name, game, asked_for)
            for name, place in zip(players, places, strict=True)
        ]
        session = Session(game, players, agents, seed, asked_for)
        for seat, player in session.seated_players.items():
            if player.remembers:
                self._remembering.pop(places[seat], None)
                self._remembering[places[seat]] = player
        for place in [*self._remembering][:-MOST_REMEMBERING]:
            del self._remembering[place]
        return session

    def notes(self, name: str, game: Game, asked_for: Game) -> list[str]:
        """What its opponents should know: that it was trained for another table."""
        return self._loaded(name, game, asked_for)[1]

    def _loaded(self, name: str, game: Game, asked_for: Game) -> Loaded:
        check_choice("an agent", name, self.names(game))
        options = json.dumps([game.option_values(), asked_for.option_values()])
        return self._load(name, type(game), options)

    def _load_anew(self, name: str, game_type: type[Game], options: str) -> Loaded:
        game, asked_for = (game_type(**each) for each in json.loads(options))
        load, notes = functools.partial(load_agent, name, allow_pickle=self._allow_pickle), []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", TrainedElsewhereWarning)
            try:
                agent = load_at_table(name, game, asked_for, load)
            except ValueError as error:
                if (own := self._extras.get(name)) and (changes := changes_in_words(own, game)):
                    raise ValueError(f"{name} was made for other rules: {changes}") from error
                raise
        for each in caught:
            if each.category is TrainedElsewhereWarning:
                notes.append(f"{each.message}.")
            else:
                warnings.showwarning(each.message, each.category, each.filename, each.lineno)
        return agent, notes
