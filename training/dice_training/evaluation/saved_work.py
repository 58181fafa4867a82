"""Which of a journal's work counts for a match or a score that goes on from it."""

import hashlib
import json
import logging
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dice_envs.adapters.wrapped import wrappers_of
from dice_envs.agents import Bot, Narrowed, is_drawn, name_of
from dice_envs.game import Game
from dice_envs.players import AgentPlayer, Player, fingerprint_of
from dice_training.agents.loading import built_in
from dice_training.evaluation.deals import by_seat, remembers
from dice_training.evaluation.entrants import Entrant, draw_places
from dice_training.evaluation.identity import TOO_TANGLED, Evidence, evidence_of, identified
from dice_training.storage.journal import Journal, WorkName
from dice_training.storage.match_file import MatchFile, SavedGame

LOG = logging.getLogger(__name__)
VALUES_PER_GAME = 300  # of the players' memory, that may be digested for each game on average


class SavedWork:
    """A journal's work under one name, by entrants whose evidence has been taken.

    Work that was saved without evidence counts by the entrants' names alone. If asking them costs
    nothing, it is instead done again, as is the work of entrants who could not be read.

    Raises `ValueError` if paid work exists, and its entrants cannot be read.
    """

    def __init__(self, journal: Journal, name: WorkName, entrants: Sequence[Entrant]) -> None:
        self._journal, self._name = journal, name
        found = {each.name: each.evidence for each in entrants if each.evidence}
        self._has_own_code = any(each.has_own_code for each in found.values())
        self._is_free = all(map(_is_free_to_ask, entrants))
        self._hidden = [(who, each.unreadable) for who, each in found.items() if each.unreadable]
        self.has_changed = journal.has_another(name) and not journal.has(name.id)
        self.found = self.found_by_name = 0
        if self._hidden and not self._is_free:
            cause = (
                "{!r} holds a {}, so we cannot tell whether it is the same from one call to the "
                "next. Give its class a method fingerprint(game) that returns its settings"
            ).format(*self._hidden[0])
            if journal.has(name.id):
                raise ValueError(f"cannot go on from {journal.path}: {cause}, or use another file")
            warnings.warn(f"no later call can go on from {journal.path}: {cause}", stacklevel=2)

    def find(self, look_up: Callable[[str], Any]) -> tuple[Any, bool]:
        """What `look_up` has under our id or our pairing, or None; and whether that counts."""
        entry, is_proven = look_up(self._name.id), not self._hidden
        if entry is None and not self._journal.has_another(self._name):
            entry, is_proven = look_up(self._name.pairing), not self._has_own_code
        counts = entry is not None and (is_proven or not self._is_free)
        self.found += counts
        self.found_by_name += counts and not is_proven
        return entry, counts


def report_found(pieces: Sequence[SavedWork], total: int, what: str, path: Path) -> None:
    """`what` names the pieces, as in "games of 'a v b'"."""
    if found := sum(each.found for each in pieces):
        by_name = sum(each.found_by_name for each in pieces)
        doubt = f" Only the players' names show that {by_name} are theirs." * bool(by_name)
        advice = "To play them again, use another file."
        LOG.warning("%d of the %d %s came from %s.%s %s", found, total, what, path, doubt, advice)


def report_change(name: str, path: Path) -> None:
    LOG.warning(
        "%s holds games of %r that were played with other code or values, which do not count. If "
        "an attribute has no effect on play, leave it out of a method fingerprint(game).",
        *(path, name),
    )


def fingerprints(entrants: Sequence[Entrant], game: Game) -> list[tuple[str, str | None, Any]]:
    """What a pairing says of each entrant: its name, its factory and its fingerprint."""
    distinct = {id(each.player): each.player for each in entrants}
    prints = {key: fingerprint_of(player, game) for key, player in distinct.items()}
    return [(each.name, each.factory, prints[id(each.player)]) for each in entrants]


def _is_free_to_ask(entrant: Entrant) -> bool:
    """A `Bot` only computes. Any other code of the user's may pay for each move."""
    player = entrant.player.agent if isinstance(entrant.player, Narrowed) else entrant.player
    is_ours = not (entrant.evidence and entrant.evidence.has_own_code)
    is_shipped_or_an_agent = entrant.name in built_in() or not isinstance(player, Player)
    return isinstance(player, Bot) or (is_ours and is_shipped_or_an_agent)


@contextmanager
def saving_matches(
    path: Path, game: Game, wrapped: Any, entrants: Sequence[Entrant]
) -> Iterator["SavedMatches"]:
    """`entrants` are those of all of a command's matches, which are told apart before any plays."""
    setting, unknown = (game, *wrappers_of(wrapped)), [e for e in entrants if e.evidence is None]
    with (
        MatchFile.open(path, game) as file,
        identified([setting, *(each.player for each in unknown)], game) as found,
    ):
        known = {id(each.player): each.evidence for each in entrants if each.evidence}
        yield SavedMatches(file, setting, found | known)


class SavedMatches:
    """Names a command's matches, in the order that they are played.

    `setting` is the game and its wrappers. `evidence` is by the id of that, and of each player.
    """

    def __init__(self, file: MatchFile, setting: Any, evidence: dict[int, Evidence]) -> None:
        self._file, self._setting, self._evidence = file, setting, evidence
        self._repeats: Counter[str] = Counter()
        self._learnt_from: dict[int, list[Any]] = {}  # by player: its latest match, and the games

    def next_match(self, entrants: Sequence[Entrant], seed: int, games: int) -> "SavedGames":
        """The saved games of the match with these entrants and this seed, whatever its length."""
        (game, *wrappers), players = self._setting, [each.player for each in entrants]
        pairing = {
            "game": [game.id, game.changed_options()],
            "wrappers": [type(each).__name__ for each in wrappers],
            "entrants": (prints := fingerprints(entrants, game)),
            "remembers": remembers(players),
            "seed": seed,
        }
        if has_draws := any(map(is_drawn, players)):
            pairing["draws"] = draw_places(entrants)
        proof = [self._evidence[id(each)].digest for each in (self._setting, *players)]
        learnt = [self._learnt_from.get(id(each)) for each in players]
        name = WorkName(self._digest([pairing, proof, learnt]), self._digest(pairing))
        self._learnt_from |= {id(each): [name.id, games] for each in players if remembers([each])}
        # A line that names no match has no fingerprints, and a network's name proves nothing.
        take_loose = not has_draws and all(
            label in built_in()
            or fingerprint is None
            or (isinstance(player, Player) and not isinstance(player, AgentPlayer))
            for player, (label, _, fingerprint) in zip(players, prints, strict=True)
        )
        entrants = [each._replace(evidence=self._evidence[id(each.player)]) for each in entrants]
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
    """One match's games. One that does not count is saved again only if it goes another way."""

    def __init__(
        self, file: MatchFile, name: WorkName, entrants: Sequence[Entrant], take_loose: bool
    ) -> None:
        self._file, self._name, self._take_loose = file, name, take_loose
        self._work, self._names = SavedWork(file, name, entrants), [each.name for each in entrants]
        self._title = " v ".join(dict.fromkeys(self._names))
        self._unproven: dict[int, list[int]] = {}  # by number, the moves of such a game
        if self._work.has_changed:
            report_change(self._title, file.path)

    def find(self, number: int, deal: int, seat: int) -> SavedGame | None:
        def look_up(match_id: str) -> SavedGame | None:
            take_loose = self._take_loose and match_id == self._name.pairing
            return self._file.find(match_id, number, deal, by_seat(self._names, seat), take_loose)

        saved, counts = self._work.find(look_up)
        if saved and not counts:
            self._unproven[number] = saved.replay.actions
        return saved if counts else None

    def add(self, games: Sequence[SavedGame]) -> None:
        new = [each for each in games if self._unproven.get(each.number) != each.replay.actions]
        self._file.add(self._name, new)

    def report(self, games: int) -> None:
        report_found([self._work], games, f"games of {self._title!r}", self._file.path)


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
