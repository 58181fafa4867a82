"""The by-symbol network in torch, with its features as a graph for export."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from dice_envs.dwarven.pieces import CAPTURES, NUM_SYMBOLS, PASS
from dice_training.games.dwarven.by_symbol import features
from dice_training.networks.sets.network import SetNetwork


class SymbolNetwork(SetNetwork):
    def graph_encoder(self) -> Any:
        game = self.architecture.game
        rules: Any = SimpleNamespace(
            **{k: game.rules[k][0].tolist() for k in game.rules.dtype.names or ()}
        )
        rules.at = SimpleNamespace(**{name: part.start for name, part in game.layout.items()})
        rules.full_bag = torch.tensor(rules.full_bag)
        symbols, colours = torch.arange(NUM_SYMBOLS), torch.tensor(CAPTURES)

        def encode(observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            seen: Any = _Columns(observations)
            scene = features.read_scene(seen, rules)
            described, moves = features.describe_symbol(seen, rules, scene, symbols, colours)
            inputs = _joined(described, features.describe_table(seen, rules, scene))
            actions = _joined(moves, [0 * scene.own + move for move in features.TABLE_MOVES]).long()
            exist = actions != features.NO_MOVE
            actions = torch.where(exist, actions, PASS)
            return inputs, exist & masks.gather(1, actions), actions

        return encode


class _Columns:
    """All observations as one vector. An entry is `[n, 1]`, or `[n, symbol]` for each symbol's."""

    def __init__(self, observations: Tensor) -> None:
        self._observations = observations

    def __getitem__(self, index: int | Tensor) -> Tensor:
        return self._observations[:, slice(index, index + 1) if isinstance(index, int) else index]


def _joined(by_symbol: Any, of_table: Any) -> Tensor:
    symbols = torch.stack(torch.broadcast_tensors(*(each.float() for each in by_symbol)), dim=2)
    return torch.cat([symbols.flatten(1), *(each.float() for each in of_table)], dim=1)
