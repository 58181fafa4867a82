"""One game at one table, move by move: what the terminal and the browser both show."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from dice_envs.agents import Agent, ask, choose
from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools
from dice_envs.text.wording import status_line
from dice_training.games.registry import record_of
from dice_training.storage.replays import Replay, deal_game

HUMAN = "human"
ADVICE_LENGTH = 5


class Session:
    """`agents` has one entry for each seat: None where a person sits."""

    def __init__(
        self, game: Game, players: Sequence[str], agents: Sequence[Agent | None], seed: Any = None
    ) -> None:
        self.game, self.players, self.agents = game, list(players), list(agents)
        self._record = record_of(game)
        self._random = np.random.default_rng(seed)
        self._deal(int(self._random.integers(2**64, dtype=np.uint64)))

    @classmethod
    def at_start_of(cls, replay: Replay) -> Self:
        session = cls(replay.game, replay.players, [None] * len(replay.players))
        session._deal(replay.deal)
        return session

    @property
    def to_move(self) -> int | None:
        """None once the game is over."""
        mover: int | None = self.view(0).to_move
        return mover

    def view(self, seat: int) -> Any:
        return self._engine.view(0, seat)

    def views(self, seat: int | None) -> list[Any]:
        """One seat's view, or with None everyone's."""
        return [self.view(each) for each in (range(len(self.players)) if seat is None else [seat])]

    def mask(self) -> Bools:
        return self._engine.observe(self._engine.all_rows)[1][0]

    def play(self, action: Any) -> list[str]:
        """Make a move for the seat whose turn it is. Returns what the table saw happen."""
        checked, before = self._engine.check_one(action, forfeit=False), self.view(0)
        self._engine.step(self._engine.all_rows, checked)
        self.actions.append(int(checked[0]))
        after = self.view(0)
        lines = self.game.narrate(before, self.actions[-1], after)
        lines += [status_line(after)] * (after.to_move is None)
        self.log += lines
        self.revealed = self._record.reveals(
            before, self.game.action_names[self.actions[-1]], after
        )
        return lines

    def let_agent_move(self) -> list[str]:
        agent = self.agents[self.to_move or 0]
        assert agent is not None
        return self.play(
            choose(agent, self._engine, self._engine.all_rows, self._random.random(1))[0]
        )

    def advice(self, coach: Agent) -> list[dict[str, Any]]:
        """The coach's likeliest moves for the seat to move, each with its `chance_right`."""
        chances = ask(coach, *self._engine.observe(self._engine.all_rows), self._engine.describe)[0]
        return [
            {"move": self.game.action_names[action], "probability": float(chances[action])}
            | {"chance_right": self.chance_right(self.game.action_names[action])}
            for action in np.argsort(-chances, kind="stable")[:ADVICE_LENGTH].tolist()
            if chances[action] >= min(0.005, chances.max())
        ]

    def chance_right(self, move: str | None) -> float | None:
        """That a move's claim, or with None the standing one, is right by the mover's view."""
        return self._record.chance_right(self.game, self.view(self.to_move or 0), move)

    def replay(self) -> Replay:
        winners = list(self.view(0).winners)
        return Replay(self.game, self._dealt, self.players, list(self.actions), winners)

    def _deal(self, deal: int) -> None:
        self._dealt, self._engine = deal, deal_game(self.game, deal)
        self.actions: list[int] = []
        self.log: list[str] = []
        self.revealed = False  # whether the latest move ended in an event, such as a showdown
