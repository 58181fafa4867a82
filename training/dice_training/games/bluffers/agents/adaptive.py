"""`adaptive`: it learns how each rival plays, and searches against what it has learnt."""

import copy
from collections import deque
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from dice_envs.agents import Agent, ask
from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.inference import hand_of, infer, opening_of, replay_bids
from dice_envs.bluffers.posterior import HandSpace
from dice_envs.bluffers.view import Showdown, View
from dice_envs.players import AgentPlayer
from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.runtime.engine import Engine
from dice_training.games.bluffers.agents.traits import MISTAKES, TraitAgent
from dice_training.games.bluffers.exploiters.belief_search import MOST_HANDS, BeliefSearch

MEMORY = 1500  # moves of each rival
FADING = 0.99  # of the evidence, with each move
SURE = 10.0  # the log-odds by which a rival's traits must explain its moves better than the network
PULL = 0.005


class Rival:
    """One rival's moves, with the hands that showdowns revealed, and the traits that fit them."""

    moves_noted = 0

    def __init__(self, game: BluffersDice, network: Agent) -> None:
        self.model, self._network = TraitAgent(game), network
        self._moves: deque[tuple[Floats, Bools, int]] = deque(maxlen=MEMORY)
        self._evidence, self._unfitted = 0.0, 0

    @property
    def is_known(self) -> bool:
        return self._evidence > SURE

    def note(self, table: Engine, action: int) -> None:
        """Each move tests the model before it trains it, so a model cannot flatter itself."""
        observations, masks = table.observe(table.all_rows)
        by_model, by_network = (
            ask(agent, observations, masks, table.describe)[0, action] + MISTAKES / masks.sum()
            for agent in (self.model, self._network)
        )
        was_known = self.is_known
        self._evidence = FADING * self._evidence + np.log(by_model / by_network)
        if was_known and not self.is_known:  # someone else may have taken the seat
            self._moves.clear()
        self._moves.append((observations[0], masks[0], action))
        self._unfitted += 1
        self.moves_noted += 1
        if self._unfitted > 4 + len(self._moves) / 8:
            self.model = self.model.fitted(*map(np.array, zip(*self._moves, strict=True)))
            self._unfitted = 0


class Adaptive(AgentPlayer):
    """It knows rivals by their places after its own seat, from one game to the next."""

    remembers = True
    _defined_by = ("_network", "_moves_noted")

    def __init__(self, game: BluffersDice, load: Callable[[str], Agent]) -> None:
        self._network = load("pretrained")
        super().__init__(load("expert") if game.num_players == 2 else self._network)
        self.name, self.game, self._space = "adaptive", game, HandSpace(game, MOST_HANDS)
        self._rivals = {place: Rival(game, self._network) for place in range(1, game.num_players)}
        self._before: View | None = None  # the view before the latest move

    def reset(self, game: Any, seat: int) -> None:
        if differences := self.game.differences(game):
            raise ValueError(f"this adaptive was made for {'; '.join(differences)}; load another")
        super().reset(game, seat)
        self._before = None

    def observe(self, mover: int, action: str, view: View) -> None:
        if action == self.FORFEIT:  # the game ends there
            return
        ending = self.game.action_id(action)
        if ending >= self.game.options.num_bids and self._before and view.last_showdown:
            self._review(self._before, view.last_showdown, ending)
        self._before = view

    def act(self, view: View, legal: list[str]) -> str | int:
        players = self.game.num_players
        rivals = {(view.seat + place) % players: rival for place, rival in self._rivals.items()}
        if not any(rival.is_known and view.dice_counts[seat] for seat, rival in rivals.items()):
            return super().act(view, legal)
        models = {
            s: rival.model if rival.is_known else self._network for s, rival in rivals.items()
        }
        search = BeliefSearch(self._space, [self._network, *models.values()], self._random, PULL)
        best = self.game.action_names[search.choose(*infer(self._space, view, models, MISTAKES))[0]]
        # A view does not say when a very long game has run out of claims.
        return best if best in legal else super().act(view, legal)

    def spawn(self) -> Self:
        """The copies share the networks and the tables."""
        shared = (self._agent, self._network, self._space, self.game)
        return copy.deepcopy(self, {id(each): each for each in shared})

    @property
    def _moves_noted(self) -> list[int]:
        return [rival.moves_noted for rival in self._rivals.values()]

    def _review(self, view: View, showdown: Showdown, ending: int) -> None:
        """Go through the round again, now that all its hands are known."""
        table = opening_of(self.game, view)
        for seat, faces in enumerate(showdown.dice):
            table.states["hands"][0, seat] = hand_of(faces)

        def note(seat: int, action: int) -> None:
            if seat != view.seat:
                self._rivals[(seat - view.seat) % self.game.num_players].note(table, action)

        for seat, bid in replay_bids(table, view):
            note(seat, bid.item())
        note(showdown.caller, ending)
