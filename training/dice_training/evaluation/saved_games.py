"""One match's part of a replay file, from which a match that stopped goes on."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from dice_envs.adapters.wrapped import wrappers_of
from dice_envs.agents import is_drawn
from dice_envs.game import Game
from dice_envs.players import AgentPlayer, Player
from dice_envs.policy_fingerprint import fingerprint_of
from dice_training.agents.loading import built_in
from dice_training.evaluation.deals import by_seat, remembers
from dice_training.evaluation.entrants import Entrant, draw_places
from dice_training.storage.match_file import MatchFile, SavedGame


class SavedGames:
    """The games of the match with these entrants, rules and seed, whatever its length.

    `earlier` counts the ids of the matches before it in one command. Two matches of one command
    never share games, even if their players cannot be told apart.
    """

    def __init__(
        self,
        file: MatchFile,
        game: Game,
        wrapped: Any,
        entrants: Sequence[Entrant],
        seed: int,
        earlier: Counter[str],
    ) -> None:
        players = [each.player for each in entrants]
        distinct = {id(player): player for player in players}
        fingerprints = {key: fingerprint_of(player, game) for key, player in distinct.items()}
        identity = {
            "game": [game.id, game.changed_options()],
            "wrappers": [type(each).__name__ for each in wrappers_of(wrapped)],
            "entrants": [(e.name, e.factory, fingerprints[id(e.player)]) for e in entrants],
            "remembers": remembers(players),
            "seed": seed,
        }
        has_draws = any(map(is_drawn, players))
        if has_draws:
            identity["draws"] = draw_places(entrants)
        try:
            text = json.dumps(identity, sort_keys=True)
        except TypeError as error:
            raise ValueError(f"a fingerprint must be values that JSON can hold: {error}") from error
        self._id = hashlib.sha256(f"{text}{earlier[text]}".encode()).hexdigest()[:16]
        earlier[text] += 1
        self._file, self._names, self._found = file, [each.name for each in entrants], 0
        # A line that names no match has no fingerprints, and a network's name proves nothing.
        self._take_loose = not has_draws and all(
            each.name in built_in()
            or fingerprints[id(each.player)] is None
            or (isinstance(each.player, Player) and not isinstance(each.player, AgentPlayer))
            for each in entrants
        )

    def find(self, number: int, deal: int, seat: int) -> SavedGame | None:
        players = by_seat(self._names, seat)
        saved = self._file.find(self._id, number, deal, players, self._take_loose)
        self._found += saved is not None
        return saved

    def add(self, games: Sequence[SavedGame]) -> None:
        self._file.add(self._id, games)

    def report(self, games: int) -> None:
        """Say how many games were not played now, in case the user has changed a player's code."""
        if self._found:
            logging.getLogger(__name__).warning(
                "%d of the %d games of %r came from %s. To play them again, save to another file.",
                *(self._found, games, " v ".join(dict.fromkeys(self._names)), self._file.path),
            )
