"""A solver's strategy as compact tables, as an agent, and as a file."""

import lzma
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dice_envs.arrays import Bools, Floats, Ints
from dice_envs.bluffers.bayesian import BayesianBot
from dice_envs.bluffers.game import BluffersDice
from dice_envs.bots import Bot
from dice_envs.game import Agent
from dice_envs.jit import kernel
from dice_training.archive import describe_game, described_game, write_archive
from dice_training.solvers.graph import MOST_RUNGS, Graph, key_after, mover_of
from dice_training.solvers.round import Round, all_hands, count_hands, ladder, two_player_game

Dice = tuple[int, int]  # the opener's and the other's


class Table(NamedTuple):
    """For one round: a row of weights by hand for each move that some hand makes."""

    memory: int
    keys: Ints  # [row], ascending: the position
    rungs: Ints  # [row]: the bid, or CALL
    weights: Ints  # [row, hand]


def make_table(
    round_: Round, graph: Graph, totals: Floats, memory: int | None, steps: int, rarest: float
) -> Table:
    """Round probabilities to 1/`steps`, and drop where a hand's reach is below `rarest`."""
    moves = np.flatnonzero(totals.any(axis=1))
    positions = np.searchsorted(graph.first_move, moves, side="right") - 1
    starts = np.flatnonzero(np.diff(positions, prepend=-1))
    sums = np.add.reduceat(totals[moves], starts)
    keys = graph.keys[positions]
    movers = np.array([mover_of(key) for key in keys[starts]], np.int64)
    passes = totals[: graph.first_move[1]].sum(dtype=np.float64)
    sums[sums <= rarest * passes * round_.chances[movers]] = np.inf
    chances = totals[moves] / np.repeat(sums, np.diff(starts, append=len(moves)), axis=0)
    weights = np.rint(chances * steps).astype(np.uint16)
    kept = np.flatnonzero(weights.any(axis=1))
    kept = kept[np.argsort(keys[kept], kind="stable")]
    return Table(memory or MOST_RUNGS, keys[kept], graph.move_rungs[moves[kept]], weights[kept])


class StrategyAgent(Bot):
    """Plays from tables. Where they are silent, as after play that they never make, it asks
    `fallback`."""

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

    def weigh(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        layout = self.game.layout
        tallies = observations[:, layout["dice_counts"]].reshape(len(masks), 2, self._width)
        own, other = (tallies > 0).sum(axis=2).T
        bids = observations[:, layout["bids"]] != 0
        opened = bids.sum(axis=1) % 2 == 0
        rounds = np.where(opened, own * 16 + other, other * 16 + own)
        hands = np.rint(observations[:, layout["hand"]] * self._width).astype(np.int64)
        for code in np.unique(rounds).tolist():
            if (dice := divmod(code, 16)) in self.tables:
                rows = np.flatnonzero(rounds == code)
                indices = self._hand_indices(hands[rows], own[rows])
                _look_up(self.tables[dice], self._ladders[dice], rows, bids, indices, weights)
        weights *= masks
        totals = weights.sum(axis=1, keepdims=True)
        weights /= np.maximum(totals, 1)
        if (silent := totals[:, 0] == 0).any():
            weights[silent] = self.fallback.probabilities(observations[silent], masks[silent])

    def save(self, path: Path | str) -> None:
        rounds = [
            {"dice": dice, **table._asdict(), "weights": _pack(table.weights)}
            for dice, table in self.tables.items()
        ]
        write_archive(Path(path), "strategy", {"game": describe_game(self.game), "rounds": rounds})

    def _hand_indices(self, hands: Ints, dice: Ints) -> Ints:
        # Hands are listed in falling order of their counts, read as the digits of a number.
        digits = -(11 ** np.arange(self._sides, dtype=np.int64)[::-1])
        indices = np.zeros(len(hands), np.int64)
        for count in np.unique(dice).tolist():
            known = all_hands(count, self._sides)[:, 1 : self._sides + 1] @ digits
            found = np.searchsorted(known, hands[dice == count] @ digits)
            indices[dice == count] = np.minimum(found, len(known) - 1)
        return indices


def strategy_agent(content: Mapping[str, Any], name: str) -> StrategyAgent:
    game, tables = two_player_game(described_game(content["game"]), "a strategy"), {}
    for stored in content["rounds"]:
        opener, other = stored["dice"]
        keys, rungs = stored["keys"].astype(np.int64), stored["rungs"].astype(np.int8)
        num_rungs = len(ladder(game, opener + other))
        in_range = 1 <= min(opener, other) <= max(opener, other) <= max(game.options.starting_dice)
        if not in_range or keys.shape != (len(rungs),) or not -1 <= rungs.min() <= rungs.max() < num_rungs:
            raise ValueError("its tables are damaged")
        shape = len(keys), count_hands(max(opener, other), game.options.num_sides)
        weights = _unpack(stored["weights"], shape)
        tables[opener, other] = Table(int(stored["memory"]), keys, rungs, weights)
    return StrategyAgent(game, tables, name)


@kernel
def _look_up(
    table: Table, actions: Ints, rows: Ints, bids: Bools, hands: Ints, weights: Floats
) -> None:
    for i in range(len(rows)):
        key = 0
        for rung in range(min(len(actions), MOST_RUNGS)):
            if bids[rows[i], actions[rung]]:
                key = key_after(key, rung, table.memory)
        entry, end = 0, len(table.keys)
        while entry < end:
            middle = (entry + end) // 2
            entry, end = (middle + 1, end) if table.keys[middle] < key else (entry, middle)
        while entry < len(table.keys) and table.keys[entry] == key:
            rung = table.rungs[entry]
            action = weights.shape[1] - 1 if rung < 0 else actions[rung]
            weights[rows[i], action] = table.weights[entry, hands[i]]
            entry += 1


def _pack(weights: Ints) -> Ints:
    """All the low bytes and then all the high ones, compressed. Most weights are zero."""
    planes = np.stack([weights & 255, weights >> 8]).astype(np.uint8)
    return np.frombuffer(lzma.compress(planes.tobytes()), np.uint8)


def _unpack(packed: Ints, shape: tuple[int, int]) -> Ints:
    try:
        data = lzma.LZMADecompressor().decompress(packed.tobytes(), 2 * shape[0] * shape[1])
    except lzma.LZMAError as error:
        raise ValueError(f"its tables are damaged: {error}") from error
    low, high = np.frombuffer(data, np.uint8).reshape(2, *shape).astype(np.uint16)
    return low | high << 8
