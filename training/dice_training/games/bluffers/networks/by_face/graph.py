"""The features of `features.py` again, in operations that an exported graph can hold.

The kernel is many times faster, so only export uses these. A test holds the two together.
"""

from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dice_envs.bluffers.state import MEMORY_RATES
from dice_envs.game import Game
from dice_training.games.bluffers.networks.by_face.features import (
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
    TABLE_SIZE,
    form_of,
    rule_flags,
    write_lowest_moves,
)


class Scene(NamedTuple):
    """What a batch of observations says, as whole numbers. Single ones are columns, [n, 1]."""

    variant: Tensor  # which of the game's records of rules is in force
    helped: Tensor  # [n, face]: whether aces count as it
    chances: Tensor  # [n, face]: that a die counts as it
    ranks: Tensor  # [n, face, rank]
    hand: Tensor  # [n, face]
    held: Tensor  # [n, face], with the wild aces
    dice: Tensor  # [n, seat], of the seats that have any, from the viewer's onward
    order: Tensor  # [n, place]: its index among those seats, or -1
    seats: Tensor
    in_play: Tensor
    unseen: Tensor
    made: Tensor  # [n, bid]: whether that bid was made
    ages: Tensor  # [n, bid]: how many bids came after it
    heights: Tensor  # [n, bid]: its rung, from 1
    standing: Tensor  # [n, face]: whether the standing bid is on it
    quantity: Tensor  # of the standing bid, or 0
    lowest: Tensor  # [n, face]: the quantity of the first move on it


class FaceFeatures:
    def __init__(self, game: Game) -> None:
        self._game, self._form = game, form_of(game)

    @cached_property
    def tables(self) -> SimpleNamespace:
        """Those that differ in a palifico round have the variant as their first index."""
        rules, usual = self._game.rules, self._game.rules[0]
        sides, most, bids = (int(usual[key]) for key in ("num_sides", "max_quantity", "num_bids"))
        by_bid, by_dice = (np.zeros((len(rules), n + 1, sides), np.int64) for n in (bids, most))
        for variant in range(len(rules)):
            write_lowest_moves(rules[variant:], by_bid[variant], by_dice[variant])
        helped = rules["aces_wild"][:, None] & (np.arange(sides) > 0)
        whole = {
            "ladder": rules["bid_on_rung"][:, :bids],
            "rungs": rules["rung_of"][:, :bids],
            "quantities": usual["quantity_of"][:bids],
            "faces": usual["face_of"][:bids] - 1,
            "helped": helped,
            "by_bid": by_bid.reshape(-1, sides),
            "by_dice": by_dice.reshape(-1, sides),
        }
        real = {
            "chances": (1 + helped) / sides,
            "tails": usual["at_least"][:, : most + 1, : most + 2].ravel(),
            "face_of_bid": whole["faces"][:, None] == np.arange(sides),
            "ranks": np.eye(RANKS)[rules["face_rank"][:, 1 : sides + 1] * RANKS // sides],
        }
        return SimpleNamespace(
            sides=sides,
            most=most,
            bids=bids,
            width=int(usual["largest_hand"]),
            **{name: torch.tensor(array.astype(np.int64)) for name, array in whole.items()},
            **{name: torch.tensor(array.astype(np.float32)) for name, array in real.items()},
        )

    def __call__(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """As the encoder's `encode`: the inputs, which moves are legal, and their actions."""
        scene, sides, call = self._read(observations), self.tables.sides, self._game.num_actions - 1
        recent_faces, recent_bids, claims = self._history(scene)
        faces = torch.cat([self._faces(scene), recent_faces, claims], dim=2)
        parts = [faces.flatten(1), self._table(scene), recent_bids]
        if self._form.table_size > TABLE_SIZE:
            parts.append(self._house_rules(scene, observations))
        if self._game.options.memory:
            flags = torch.tensor(rule_flags(self._game.options))
            parts += [self._memory(scene, observations), scene.seats * 0 + flags]
        quantities = scene.lowest[:, :, None] + torch.arange(RAISES)
        bids = ((quantities - 1) * sides + torch.arange(sides)[:, None]).flatten(1)
        num_bids = self.tables.bids
        endings = scene.seats * 0 + torch.arange(call + 1 - self._form.endings, call + 1)
        exist = torch.cat([bids < num_bids, endings >= num_bids], dim=1)
        actions = torch.where(exist, torch.cat([bids, endings], dim=1), call)
        return torch.cat(parts, dim=1), exist & masks.gather(1, actions), actions

    def _read(self, observations: Tensor) -> Scene:
        tables, layout, players = self.tables, self._game.layout, self._game.num_players
        hand = (observations[:, layout["hand"]] * tables.width).round().long()
        tallies = observations[:, layout["dice_counts"]].unflatten(1, (players, tables.width))
        counts = (tallies > 0).long().sum(dim=2)
        seated = ((counts > 0) | (torch.arange(players) == 0)).long()
        order = seated.cumsum(dim=1) - 1
        dice = ((order[:, :, None] == torch.arange(players)) * counts[:, :, None]).sum(dim=1)
        in_play = counts.sum(dim=1, keepdim=True)
        variant = counts[:, 0] * 0
        if "palifico" in layout:  # then 1 for a player who may change the face, and else 2
            in_palifico = (observations[:, layout["palifico"].start] > 0).long()
            variant = in_palifico * (1 + (counts[:, 0] != 1).long())
        made, rungs = (observations[:, layout["bids"]] != 0).long(), tables.rungs[variant]
        climbed = made.gather(1, tables.ladder[variant]).cumsum(dim=1).gather(1, rungs)
        ages = made.sum(dim=1, keepdim=True) - climbed
        latest, helped = made * (ages == 0), tables.helped[variant]
        by_bid = tables.by_bid[variant * (tables.bids + 1) + (latest * (1 + rungs)).sum(dim=1)]
        by_dice = tables.by_dice[variant * (tables.most + 1) + in_play[:, 0]]
        return Scene(
            variant=variant[:, None],
            helped=helped,
            chances=tables.chances[variant],
            ranks=tables.ranks[variant],
            hand=hand,
            held=hand + helped * hand[:, :1],
            dice=dice,
            order=torch.where(seated > 0, order, -1),
            seats=seated.sum(dim=1, keepdim=True),
            in_play=in_play,
            unseen=in_play - dice[:, :1],
            made=made,
            ages=ages,
            heights=1 + rungs,
            standing=latest.float() @ tables.face_of_bid,
            quantity=(latest * tables.quantities).sum(dim=1, keepdim=True),
            lowest=torch.maximum(by_bid, by_dice),
        )

    def _faces(self, scene: Scene) -> Tensor:
        """[n, face, feature], up to the history's."""
        needed = scene.lowest - scene.held
        columns = [
            *_tally(scene.held, HAND),
            scene.hand / HAND,
            *scene.ranks.unbind(dim=2),
            scene.helped,
            scene.standing,
            scene.lowest <= scene.quantity,
            *(self._odds(scene, scene.unseen, needed + extra) for extra in range(RAISES)),
            *(self._odds(scene, scene.in_play, scene.lowest + extra) for extra in range(2)),
            _boldness(scene.chances, scene.unseen, needed),
        ]
        return torch.stack([column.float() for column in columns], dim=2)

    def _table(self, scene: Scene) -> Tensor:
        """[n, feature], up to the history's."""
        needed = scene.quantity - scene.held
        by_face = [
            *(self._odds(scene, scene.unseen, needed - credit) for credit in range(3)),
            self._odds(scene, scene.in_play, scene.quantity),
            *_tally(needed, SHORTFALLS),
            _boldness(scene.chances, scene.unseen, needed),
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
            (scene.standing[:, :, None] * scene.ranks).sum(dim=1),
        ]
        return torch.cat([column.float() for column in columns], dim=1)

    def _house_rules(self, scene: Scene, observations: Tensor) -> Tensor:
        """[n, feature], after the history's."""
        needed, layout = scene.quantity - scene.held, self._game.layout
        claimed = scene.standing * (scene.variant == 0) * ("exact_odds" in layout)
        cases = [(scene.unseen, needed - credit) for credit in range(3)]
        by_face = [
            self._odds(scene, dice, count) - self._odds(scene, dice, count + 1)
            for dice, count in (*cases, (scene.in_play, scene.quantity))
        ]
        by_face.append(observations[:, layout["can_regain"]] if "can_regain" in layout else claimed)
        columns = [(column * claimed).sum(dim=1, keepdim=True) for column in by_face]
        return torch.cat([*columns, (scene.variant > 0).float(), (scene.variant > 1).float()], 1)

    def _memory(self, scene: Scene, observations: Tensor) -> Tensor:
        """[n, feature], after the house rules'."""
        rates = observations[:, self._game.layout["memory"]].unflatten(1, (-1, MEMORY_RATES))
        order, last = scene.order, scene.seats - 1
        rivals = (order > OWN) / last.clamp(min=1)
        parts = [part.float() for part in (order == OWN, order == NEXT, order == last, rivals)]
        return (torch.stack(parts, dim=1) @ rates).flatten(1)

    def _history(self, scene: Scene) -> tuple[Tensor, Tensor, Tensor]:
        """The recent bids' faces, their features of the table, and each part's claims by face."""
        tables, made, ages = self.tables, scene.made.float(), scene.ages
        bold = 0.5 + 0.5 * _boldness(
            scene.chances[:, tables.faces], scene.in_play, tables.quantities
        )
        recent = [made * (ages == age) for age in range(RECENT + 1)]
        rungs = [(bid * scene.heights).sum(dim=1) for bid in recent]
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
            return torch.stack([column @ tables.face_of_bid for column in columns], dim=2)

        return by_face(recent[:RECENT]), torch.stack(table, dim=1), by_face(claims)

    def _odds(self, scene: Scene, dice: Tensor, needed: Tensor) -> Tensor:
        """[n, face]: the chance that at least `needed` of that many dice count as the face."""
        tables = self.tables
        row = scene.helped * (tables.most + 1) + dice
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
