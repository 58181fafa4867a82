"""One match's part of a replay file, from which a match that stopped goes on."""

import hashlib
import json
import logging
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dice_envs.adapters.wrapped import wrappers_of
from dice_envs.agents import Bot, Narrowed, is_drawn, name_of
from dice_envs.game import Game
from dice_envs.players import AgentPlayer, Player
from dice_envs.policy_fingerprint import fingerprint_of
from dice_training.agents.loading import built_in
from dice_training.evaluation.deals import by_seat, remembers
from dice_training.evaluation.entrants import Entrant, draw_places
from dice_training.evaluation.identity import TOO_TANGLED, Evidence, evidence_of, identified
from dice_training.storage.match_file import MatchFile, MatchName, SavedGame, open_match_file

LOG = logging.getLogger(__name__)
VALUES_PER_GAME = 300  # of the players' memory, that may be digested for each game on average


@contextmanager
def open_journal(
    path: Path, game: Game, wrapped: Any, entrants: Sequence[Entrant]
) -> Iterator["Journal"]:
    """`entrants` are those of all of a command's matches, which are told apart before any plays."""
    setting, unknown = (game, *wrappers_of(wrapped)), [e for e in entrants if e.evidence is None]
    with (
        open_match_file(path, game) as file,
        identified([setting, *(each.player for each in unknown)], game) as found,
    ):
        known = {id(each.player): each.evidence for each in entrants if each.evidence}
        yield Journal(file, game, wrapped, found[id(setting)], found | known)


class Journal:
    """Names a command's matches, in the order that they are played."""

    def __init__(
        self,
        file: MatchFile,
        game: Game,
        wrapped: Any,
        setting: Evidence,
        by_id: dict[int, Evidence],
    ) -> None:
        self._file, self._game, self._wrapped = file, game, wrapped
        self._setting, self._evidence = setting, by_id
        self._repeats: Counter[str] = Counter()
        self._learnt_from: dict[int, list[Any]] = {}  # by player: its latest match, and the games

    def next_match(self, entrants: Sequence[Entrant], seed: int, games: int) -> "SavedGames":
        """The saved games of the match with these entrants and this seed, whatever its length."""
        players = [each.player for each in entrants]
        distinct = {id(player): player for player in players}
        prints = {key: fingerprint_of(player, self._game) for key, player in distinct.items()}
        pairing = {
            "game": [self._game.id, self._game.changed_options()],
            "wrappers": [type(each).__name__ for each in wrappers_of(self._wrapped)],
            "entrants": [(e.name, e.factory, prints[id(e.player)]) for e in entrants],
            "remembers": remembers(players),
            "seed": seed,
        }
        if has_draws := any(map(is_drawn, players)):
            pairing["draws"] = draw_places(entrants)
        entrants = [each._replace(evidence=self._evidence[id(each.player)]) for each in entrants]
        proof = [[self._evidence[id(p)].digest, self._learnt_from.get(id(p))] for p in players]
        name = MatchName(
            self._digest([pairing, self._setting.digest, proof]), self._digest(pairing)
        )
        self._learnt_from |= {id(each): [name.id, games] for each in players if remembers([each])}
        # A line that names no match has no fingerprints, and a network's name proves nothing.
        take_loose = not has_draws and all(
            each.name in built_in()
            or prints[id(each.player)] is None
            or (isinstance(each.player, Player) and not isinstance(each.player, AgentPlayer))
            for each in entrants
        )
        return SavedGames(self._file, name, entrants, take_loose)

    def _digest(self, values: Any) -> str:
        """Two matches of one command never share games, even if they cannot be told apart."""
        try:
            text = json.dumps(values, sort_keys=True)
        except TypeError as error:
            raise ValueError(f"a fingerprint must be values that JSON can hold: {error}") from error
        self._repeats[text] += 1
        return hashlib.sha256(f"{text}{self._repeats[text] - 1}".encode()).hexdigest()[:16]


class SavedGames:
    """A game that was saved without evidence of its players counts by their names alone.

    If asking the players costs nothing, such a game is instead played again, as is one whose
    players could not be read. It is saved again only if it goes another way.
    """

    def __init__(
        self, file: MatchFile, name: MatchName, entrants: Sequence[Entrant], take_loose: bool
    ) -> None:
        self._file, self._name, self._take_loose = file, name, take_loose
        self._names = [each.name for each in entrants]
        self._title = " v ".join(dict.fromkeys(self._names))
        self._has_own_code = any(each.evidence and each.evidence.has_own_code for each in entrants)
        self._is_free = all(map(is_free_to_ask, entrants))
        self._is_readable = check_readable(entrants, file.path, file.has(name.id))
        self._takes_older = not file.has_another(name)
        self._unproven: dict[int, list[int]] = {}  # by number, the moves of such a game
        self._found = self._found_by_name = 0
        if not (self._takes_older or file.has(name.id)):
            report_change(f"games of {self._title!r}", file.path)

    def find(self, number: int, deal: int, seat: int) -> SavedGame | None:
        players, name = by_seat(self._names, seat), self._name
        saved, is_proven = self._file.find(name.id, number, deal, players, False), self._is_readable
        if saved is None and self._takes_older:
            saved = self._file.find(name.pairing, number, deal, players, self._take_loose)
            is_proven = not self._has_own_code
        if saved and not is_proven and self._is_free:
            self._unproven[number] = saved.replay.actions
            return None
        self._found += saved is not None
        self._found_by_name += saved is not None and not is_proven
        return saved

    def add(self, games: Sequence[SavedGame]) -> None:
        new = [each for each in games if self._unproven.get(each.number) != each.replay.actions]
        self._file.add(self._name, new)

    def report(self, games: int) -> None:
        if self._found:
            by_name = f" Only the players' names show that {self._found_by_name} are theirs."
            LOG.warning(
                "%d of the %d games of %r came from %s.%s To play them again, use another file.",
                *(self._found, games, self._title, self._file.path),
                by_name * bool(self._found_by_name),
            )


def is_free_to_ask(entrant: Entrant) -> bool:
    """A `Bot` only computes. Any other code of the user's may pay for each move."""
    player = entrant.player.agent if isinstance(entrant.player, Narrowed) else entrant.player
    is_ours = not (entrant.evidence and entrant.evidence.has_own_code)
    is_shipped_or_an_agent = entrant.name in built_in() or not isinstance(player, Player)
    return isinstance(player, Bot) or (is_ours and is_shipped_or_an_agent)


def check_readable(entrants: Sequence[Entrant], path: Path, has_saved_work: bool) -> bool:
    """Whether the evidence covers them all. Paid work that it does not cover is refused."""
    for entrant in entrants:
        if hidden := entrant.evidence and entrant.evidence.unreadable:
            if all(map(is_free_to_ask, entrants)):
                return False
            cause = (
                f"{entrant.name!r} holds a {hidden}, so we cannot tell whether it is the same from "
                "one call to the next. Give its class a method fingerprint(game) that returns its "
                "settings"
            )
            if has_saved_work:
                raise ValueError(f"cannot go on from {path}: {cause}, or save to another file")
            warnings.warn(f"no later call can go on from {path}: {cause}", stacklevel=2)
            return False
    return True


def report_change(work: str, path: Path) -> None:
    LOG.warning(
        "%s holds %s that were played with other code or values, which do not count. If an "
        "attribute has no effect on play, leave it out of a method fingerprint(game).",
        *(path, work),
    )


class MemoryCheck:
    """Players who remember watch a saved game, and are not asked to `act` in it.

    That restores them only if they learn nothing in `act`. So a game is saved with digests of
    their state, and a table that goes on checks that they pass through the same states.
    """

    def __init__(self, game: Game) -> None:
        self._game, self._games, self._every = game, 0, 1
        self._has_drifted = False  # in the last game that was checked, which was a saved one
        self._reset_clears_drift = False

    def begin(self, players: Sequence[Player], saved: SavedGame | None) -> None:
        """Call this once the players have been reset."""
        self._players, self._saved = players, saved
        # A large memory takes long to digest, so it is checked in only some of the games.
        is_due = saved.memory if saved else self._games < 2 or self._games % self._every == 0
        self._games += 1
        self._began = self._digest() if is_due and players else None
        if saved and saved.memory and self._began:
            if self._began != saved.memory[0]:
                raise self._refusal(f"is not as it was when game {saved.number + 1} began")
            self._reset_clears_drift |= self._has_drifted
        elif not saved and self._has_drifted and not self._reset_clears_drift:
            raise self._refusal("is not as it was when the last saved game ended")

    def end(self) -> list[str] | None:
        """The digests to save with the game."""
        if not (self._began and (ended := self._digest())):
            return None
        self._has_drifted = bool(self._saved and self._saved.memory != [self._began, ended])
        return [self._began, ended]

    def _digest(self) -> str | None:
        found = [evidence_of(each, self._game, with_fingerprints=False) for each in self._players]
        digests = [each.digest for each in found]
        self._every = 1 + sum(each.size for each in found) // VALUES_PER_GAME
        return None if any(each.unreadable == TOO_TANGLED for each in found) else "".join(digests)

    def _refusal(self, difference: str) -> ValueError:
        names = " or ".join(dict.fromkeys(repr(name_of(each)) for each in self._players))
        return ValueError(
            f"cannot go on from the saved games: the memory of {names} {difference}. It may learn "
            "in act(), which is not called for a saved game, or have played other games first. "
            "Use a new player that learns in observe(), set remembers = False on its class if it "
            "carries nothing from one game to the next, or save to another file"
        )
