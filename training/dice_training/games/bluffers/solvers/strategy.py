"""A solver's strategy as compact tables, as an agent, and as a file."""

import functools
import lzma
from collections.abc import Iterator, Mapping
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dice_envs.agents import Agent, Bot
from dice_envs.bluffers.bots.bayesian import BayesianBot
from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.observation import OWN_BID
from dice_envs.bluffers.posterior import count_hands, every_hand
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.checks import check_integer
from dice_training.games.bluffers.solvers.cfr import Solver
from dice_training.games.bluffers.solvers.forced_call import ForcedCall
from dice_training.games.bluffers.solvers.off_path import play_off_path
from dice_training.games.bluffers.solvers.round import Round, ladder, make_round, two_player_game
from dice_training.games.bluffers.solvers.tree import CALL, MOST_RUNGS, entries_of
from dice_training.storage.archive import describe_game, described_game, write_archive

Dice = tuple[int, int]  # the opener's and the other's


class Table(NamedTuple):
    """For one round: a row of weights by hand for each move that some hand makes."""

    keys: Ints  # [row], ascending: the position
    rungs: Ints  # [row]: the bid, or CALL
    weights: Ints  # [row, hand]


class _History(NamedTuple):
    """The bids so far in a batch of positions, and what the tables say of the mover's own."""

    bids: Bools  # [position, action]
    unexplained: Bools  # [position, action]: the mover's bids that no table entry has covered
    off_path: Bools  # [position]: whether the strategy would never have made one of them


def make_table(solver: Solver, steps: int, rarest: float) -> Table:
    """The average strategy, with its probabilities rounded to 1/`steps`.

    A hand's entries are left out where it comes less often than `rarest`.
    """
    tree, totals = solver.tree, solver.totals
    moves = np.flatnonzero(totals.any(axis=1))
    positions = np.searchsorted(tree.first_move, moves, side="right") - 1
    starts = np.flatnonzero(np.diff(positions, prepend=-1))
    sums = np.add.reduceat(totals[moves], starts)
    always = totals[: tree.first_move[1]].sum(dtype=np.float64) * solver.round.chances
    sums[sums <= rarest * always[tree.depths[positions[starts]] % 2]] = np.inf
    probabilities = totals[moves] / np.repeat(sums, np.diff(starts, append=len(moves)), axis=0)
    weights, keys = np.rint(probabilities * steps).astype(np.uint16), tree.keys[positions]
    kept = np.flatnonzero(weights.any(axis=1))
    kept = kept[np.argsort(keys[kept], kind="stable")]
    targets = tree.targets[moves[kept]]
    rungs = np.where(targets == CALL, CALL, tree.rungs[targets]).astype(np.int8)
    return Table(keys[kept], rungs, weights[kept])


class StrategyAgent(Bot):
    """An agent that looks its moves up in a solver's tables.

    Args:
        game: Two-player Bluffer's Dice.
        tables: For each round, by the opener's dice and the other's.
        name: For results.
        fallback: Plays where the tables have no entry. By default that is `bayesian`, except after
            a bid of the agent's own seat that they never make with its hand. There the agent infers
            the rival's hand, and calls only if no raise is likelier to be right.
    """

    reads_extra_sections = False
    _defined_by = ("tables", "fallback")

    def __init__(
        self,
        game: BluffersDice,
        tables: Mapping[Dice, Table],
        name: str = "strategy",
        fallback: Agent | None = None,
    ) -> None:
        super().__init__(game)
        self.tables, self.name, self.fallback = dict(tables), name, fallback or BayesianBot(game)
        self._sides, self._width = game.options.num_sides, max(game.options.starting_dice)
        self._ladders = {dice: ladder(game, sum(dice)) for dice in tables}

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        layout = self.game.layout
        thermometers = observations[:, layout["dice_counts"]].reshape(len(masks), 2, self._width)
        own, other = (thermometers > 0).sum(axis=2).T
        marks = observations[:, layout["bids"]]
        history = _History(marks != 0, marks == OWN_BID, np.zeros(len(masks), np.bool_))
        opened = history.bids.sum(axis=1) % 2 == 0
        rounds = np.where(opened, own * 16 + other, other * 16 + own)
        hands = np.rint(observations[:, layout["hand"]] * self._width).astype(np.int64)
        indices = self._hand_indices(hands, own)

        def by_round(wanted: Bools) -> Iterator[tuple[Dice, Ints]]:
            for code in np.unique(rounds[wanted]).tolist():
                if (dice := divmod(code, 16)) in self.tables:
                    yield dice, np.flatnonzero(wanted & (rounds == code))

        for dice, rows in by_round(rounds > 0):
            _look_up(self.tables[dice], self._ladders[dice], rows, history, indices[rows], weights)
        weights *= masks
        totals = weights.sum(axis=1, keepdims=True)
        weights /= np.maximum(totals, 1)

        missing, off_path = totals[:, 0] == 0, history.off_path
        if isinstance(self.fallback, ForcedCall):
            # A forced call is sound only as the sequel to the strategy's own bids.
            rows = np.flatnonzero(missing & ~off_path & history.unexplained.any(axis=1))
            made = self.fallback.would_have_made(observations[rows], history.unexplained[rows])
            off_path[rows] = ~made
        off_path &= type(self.fallback) in (ForcedCall, BayesianBot) and masks.any(axis=1)
        for dice, rows in by_round(off_path):
            table, round_ = self.tables[dice], _round(self.game, dice)
            play_off_path(table, round_, rows, history.bids, indices[rows], weights)
            missing[rows] = False
        if missing.any():
            weights[missing] = self.fallback.probabilities(observations[missing], masks[missing])

    def save(self, path: Path | str) -> None:
        """Write a file that `load_agent` opens."""
        rounds = [
            {"dice": dice, "rows": len(table.keys)}
            | {name: _pack(array) for name, array in table._asdict().items()}
            for dice, table in self.tables.items()
        ]
        write_archive(Path(path), "strategy", {"game": describe_game(self.game), "rounds": rounds})

    def _hand_indices(self, hands: Ints, dice: Ints) -> Ints:
        # Hands are listed in falling order of their counts, read as the digits of a number.
        digits = -(11 ** np.arange(self._sides, dtype=np.int64)[::-1])
        indices = np.zeros(len(hands), np.int64)
        for count in np.unique(dice).tolist():
            known = every_hand(count, self._sides)[0][:, 1 : self._sides + 1] @ digits
            found = np.searchsorted(known, hands[dice == count] @ digits)
            indices[dice == count] = np.minimum(found, len(known) - 1)
        return indices


@functools.lru_cache(128)
def _round(game: BluffersDice, dice: Dice) -> Round:
    return make_round(game, dice)


def strategy_agent(content: Mapping[str, Any], name: str) -> StrategyAgent:
    game, tables = two_player_game(described_game(content["game"]), "a strategy"), {}
    for stored in content["rounds"]:
        most, rows = max(game.options.starting_dice), check_integer("rows", stored["rows"], 1)
        opener, other = (check_integer("dice", count, 1, most) for count in stored["dice"])
        hands = count_hands(max(opener, other), game.options.num_sides)
        table = tables[opener, other] = Table(
            keys=_unpack(stored["keys"], np.int64, (rows,)),
            rungs=_unpack(stored["rungs"], np.int8, (rows,)),
            weights=_unpack(stored["weights"], np.uint16, (rows, hands)),
        )
        if table.rungs.min() < CALL or table.rungs.max() >= len(ladder(game, opener + other)):
            raise ValueError("its tables are damaged: they name bids that do not exist")
    return StrategyAgent(game, tables, name)


@kernel
def _look_up(
    table: Table, actions: Ints, rows: Ints, history: _History, hands: Ints, weights: Floats
) -> None:
    """Write the table's weights, except after a bid that the table rules out for the mover's hand.

    A solver learns nothing about such positions, so any entry that it has there is an accident.
    """
    for i in range(len(rows)):
        row, hand, key = rows[i], hands[i], 0
        for rung in range(min(len(actions), MOST_RUNGS)):
            if history.unexplained[row, actions[rung]]:
                has_entry = is_made = False
                for entry in range(*entries_of(table.keys, key)):
                    has_entry |= table.weights[entry, hand] > 0
                    is_made |= table.weights[entry, hand] > 0 and table.rungs[entry] == rung
                history.unexplained[row, actions[rung]] = not has_entry
                history.off_path[row] |= has_entry and not is_made
            key |= int(history.bids[row, actions[rung]]) << rung
        if not history.off_path[row]:
            for entry in range(*entries_of(table.keys, key)):
                rung = table.rungs[entry]
                action = weights.shape[1] - 1 if rung == CALL else actions[rung]
                weights[row, action] = table.weights[entry, hand]


def _pack(array: Ints) -> Ints:
    """Every number's lowest byte, then every second byte, and so on: that compresses far better."""
    planes = array.astype(array.dtype.newbyteorder("<")).reshape(-1, 1).view(np.uint8).T
    return np.frombuffer(lzma.compress(planes.tobytes()), np.uint8)


def _unpack(packed: Ints, kind: type, shape: tuple[int, ...]) -> Ints:
    dtype = np.dtype(kind).newbyteorder("<")
    try:
        data = lzma.LZMADecompressor().decompress(packed.tobytes(), dtype.itemsize * prod(shape))
        planes = np.frombuffer(data, np.uint8).reshape(dtype.itemsize, -1)
        return planes.T.copy().view(dtype).reshape(shape).astype(kind)
    except (lzma.LZMAError, ValueError, OverflowError) as error:
        raise ValueError(f"its tables are damaged: {error}") from error
