"""The features of `features.py` again, in operations that an exported graph can hold.

The kernel is many times faster, so only export uses these. A test holds the two together.
"""

from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dice_envs.game import Game
from dice_training.networks.by_face.features import (
    HAND,
    NEXT,
    OTHERS,
    OWN,
    PARTS,
    PREVIOUS,
    QUANTITIES,
    RAISES,
    RANKS,
    RECENT,
    RIVALS,
    SHORTFALLS,
    write_lowest_moves,
)


class Scene(NamedTuple):
    """What a batch of observations says, as whole numbers. Single ones are columns, [n, 1]."""

    hand: Tensor  # [n, face]
    held: Tensor  # [n, face], with the wild aces
    dice: Tensor  # [n, seat], of the seats that have any, from the viewer's onward
    seats: Tensor
    in_play: Tensor
    unseen: Tensor
    made: Tensor  # [n, rung]: whether that bid was made
    ages: Tensor  # [n, rung]: how many bids came after it
    standing: Tensor  # [n, face]: whether the standing bid is on it
    quantity: Tensor  # of the standing bid, or 0
    lowest: Tensor  # [n, face]: the quantity of the first move on it


class FaceFeatures:
    def __init__(self, game: Game) -> None:
        self._game = game

    @cached_property
    def tables(self) -> SimpleNamespace:
        rules = self._game.rules[0]
        sides, most = int(rules["num_sides"]), int(rules["max_quantity"])
        ladder, faces = rules["bid_on_rung"][: rules["num_bids"]], np.arange(sides)
        by_bid, by_dice = (np.zeros((rows + 1, sides), np.int64) for rows in (len(ladder), most))
        write_lowest_moves(self._game.rules, by_bid, by_dice)
        helped = rules["aces_wild"] & (faces > 0)
        whole = {
            "ladder": ladder,
            "quantities": rules["quantity_of"][ladder],
            "faces": rules["face_of"][ladder] - 1,
            "helped": helped,
            "by_bid": by_bid,
            "by_dice": by_dice,
        }
        real = {
            "chances": (1 + helped) / sides,
            "tails": rules["at_least"][:, : most + 1, : most + 2].ravel(),
            "face_of_rung": whole["faces"][:, None] == faces,
            "ranks": np.eye(RANKS)[rules["face_rank"][1 : sides + 1] * RANKS // sides],
        }
        return SimpleNamespace(
            sides=sides,
            most=most,
            width=int(rules["largest_hand"]),
            **{name: torch.tensor(array.astype(np.int64)) for name, array in whole.items()},
            **{name: torch.tensor(array.astype(np.float32)) for name, array in real.items()},
        )

    def __call__(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """As the encoder's `encode`: the inputs, which moves are legal, and their actions."""
        scene, sides, call = self._read(observations), self.tables.sides, self._game.num_actions - 1
        recent_faces, recent_bids, claims = self._history(scene)
        faces = torch.cat([self._faces(scene), recent_faces, claims], dim=2)
        inputs = torch.cat([faces.flatten(1), self._table(scene), recent_bids], dim=1)
        quantities = scene.lowest[:, :, None] + torch.arange(RAISES)
        bids = ((quantities - 1) * sides + torch.arange(sides)[:, None]).flatten(1)
        actions = torch.cat([bids.clamp(max=call), scene.seats * 0 + call], dim=1)
        exist = torch.cat([bids < call, scene.seats > 0], dim=1)
        return inputs, exist & masks.gather(1, actions), actions

    def _read(self, observations: Tensor) -> Scene:
        tables, layout, players = self.tables, self._game.layout, self._game.num_players
        hand = (observations[:, layout["hand"]] * tables.width).round().long()
        tallies = observations[:, layout["dice_counts"]].unflatten(1, (players, tables.width))
        counts = (tallies > 0).long().sum(dim=2)
        seated = ((counts > 0) | (torch.arange(players) == 0)).long()
        order = seated.cumsum(dim=1) - 1
        dice = ((order[:, :, None] == torch.arange(players)) * counts[:, :, None]).sum(dim=1)
        in_play = counts.sum(dim=1, keepdim=True)
        made = (observations[:, layout["bids"]][:, tables.ladder] != 0).long()
        ages = made.sum(dim=1, keepdim=True) - made.cumsum(dim=1)
        latest = made * (ages == 0)
        rung = (latest * (1 + torch.arange(len(tables.ladder)))).sum(dim=1)
        return Scene(
            hand=hand,
            held=hand + tables.helped * hand[:, :1],
            dice=dice,
            seats=seated.sum(dim=1, keepdim=True),
            in_play=in_play,
            unseen=in_play - dice[:, :1],
            made=made,
            ages=ages,
            standing=latest.float() @ tables.face_of_rung,
            quantity=(latest * tables.quantities).sum(dim=1, keepdim=True),
            lowest=torch.maximum(tables.by_bid[rung], tables.by_dice[in_play[:, 0]]),
        )

    def _faces(self, scene: Scene) -> Tensor:
        """[n, face, feature], up to the history's."""
        tables, needed = self.tables, scene.lowest - scene.held
        ones = torch.ones_like(scene.standing)
        columns = [
            *_tally(scene.held, HAND),
            scene.hand / HAND,
            *(ones * rank for rank in tables.ranks.T),
            ones * tables.helped,
            scene.standing,
            scene.lowest <= scene.quantity,
            *(self._odds(scene.unseen, needed + extra) for extra in range(RAISES)),
            *(self._odds(scene.in_play, scene.lowest + extra) for extra in range(2)),
            _boldness(tables.chances, scene.unseen, needed),
        ]
        return torch.stack([column.float() for column in columns], dim=2)

    def _table(self, scene: Scene) -> Tensor:
        """[n, feature], up to the history's."""
        needed = scene.quantity - scene.held
        by_face = [
            *(self._odds(scene.unseen, needed - credit) for credit in range(3)),
            self._odds(scene.in_play, scene.quantity),
            *_tally(needed, SHORTFALLS),
            _boldness(self.tables.chances, scene.unseen, needed),
        ]
        columns = [
            *_tally(scene.dice[:, :1], HAND),
            *_tally(scene.dice[:, 1:2], HAND),
            *_tally(scene.dice.gather(1, scene.seats - 1), HAND),
            scene.hand[:, :1] / HAND,
            *_tally(scene.seats - 2, RIVALS),
            scene.in_play / 20,
            2 / scene.in_play.clamp(min=1),
            *((column * scene.standing).sum(dim=1, keepdim=True) for column in by_face),
            *_tally(scene.quantity, QUANTITIES),
            scene.standing @ self.tables.ranks,
        ]
        return torch.cat([column.float() for column in columns], dim=1)

    def _history(self, scene: Scene) -> tuple[Tensor, Tensor, Tensor]:
        """The recent bids' faces, their features of the table, and each part's claims by face."""
        tables, made, ages = self.tables, scene.made.float(), scene.ages
        bold = 0.5 + 0.5 * _boldness(tables.chances[tables.faces], scene.in_play, tables.quantities)
        recent = [made * (ages == age) for age in range(RECENT + 1)]
        rungs = [(bid * (1 + torch.arange(len(tables.ladder)))).sum(dim=1) for bid in recent]
        table = []
        for age, bid in enumerate(recent[:RECENT]):
            jump = _squash((rungs[age] - rungs[age + 1]) / RANKS)
            table += [bid.sum(dim=1), (bid * bold).sum(dim=1), jump]
        table.append(_squash(made.sum(dim=1) / 6))

        last = scene.seats - 1
        seats = last - ages % scene.seats
        parts = torch.where(seats <= NEXT, seats, torch.where(seats == last, PREVIOUS, OTHERS))
        weights = made * torch.where(
            parts == OWN, 1.0, 0.5 + 0.5 * scene.dice.gather(1, seats) / HAND
        )
        terms = (weights * (ages < scene.seats), weights * 0.5, weights * bold)
        claims = [term * (parts == part) for part in range(PARTS) for term in terms]

        def by_face(columns: list[Tensor]) -> Tensor:
            return torch.stack([column @ tables.face_of_rung for column in columns], dim=2)

        return by_face(recent[:RECENT]), torch.stack(table, dim=1), by_face(claims)

    def _odds(self, dice: Tensor, needed: Tensor) -> Tensor:
        """[n, face]: the chance that at least `needed` of that many dice count as the face."""
        tables = self.tables
        row = tables.helped * (tables.most + 1) + dice
        odds: Tensor = tables.tails[
            row * (tables.most + 2) + torch.minimum(needed.clamp(min=0), dice + 1)
        ]
        return odds


def _tally(count: Tensor, width: int) -> list[Tensor]:
    return [count > place for place in range(width)]


def _boldness(chance: Tensor, dice: Tensor, needed: Tensor) -> Tensor:
    return _squash((needed - 0.5 - dice * chance) / (dice * chance * (1 - chance) + 0.25).sqrt())


def _squash(value: Tensor) -> Tensor:
    return value / (1 + value * value).sqrt()
