"""Our agents as OpenSpiel's policies."""

from typing import Any

import numpy as np
from open_spiel.python.policy import Policy

from dice_envs.adapters.lineups import load_opponent
from dice_envs.agents import Agent, ask, name_of
from dice_envs.mixture import fixed_members
from dice_envs.open_spiel.history import Position


def as_policy(spiel_game: Any, agent: Any) -> Policy:
    """Let OpenSpiel's tools, such as `exploitability`, judge one of our agents.

    Args:
        spiel_game: From `load_game`.
        agent: An agent, a bot's name, a `Mixture` of agents or, with the agents extra, whatever
            `load_agent` takes. Each seat draws its own entry of a mixture.

    Returns:
        An `open_spiel.python.policy.Policy`, for every seat.

    Raises:
        ValueError: If the game is not ours, or the agent does not fit it or has no probabilities.
    """
    if not hasattr(spiel_game, "dice_game"):
        raise ValueError(f"as_policy takes a game from load_game, not {spiel_game!r:.80}")
    loaded = load_opponent(agent, spiel_game.dice_game)
    if (members := fixed_members(loaded)) is None:
        raise ValueError(
            f"{name_of(loaded)!r} has no probabilities to give OpenSpiel; take an agent, or a "
            "Mixture of agents"
        )
    return AgentPolicy(spiel_game, members)


class AgentPolicy(Policy):
    """Of several agents, each counts by the chance that it would have made the seat's moves."""

    def __init__(self, spiel_game: Any, members: list[tuple[Agent, float]]) -> None:
        super().__init__(spiel_game, list(range(spiel_game.num_players())))
        self._agents = [agent for agent, _ in members]
        self._shares = np.array([share for _, share in members])

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        seat, past = state.current_player(), state._past
        if seat < 0 or player_id not in (None, seat):
            raise ValueError("only the seat that is to move has probabilities")
        weights = self._shares
        for before, after in zip(past, past[1:] if len(weights) > 1 else (), strict=False):
            if before.to_move == seat:
                likely = weights * self._answers(before)[:, after.action]
                weights = likely / likely.sum() if likely.any() else weights
        legal = past[-1].legal_actions
        mixed = weights @ self._answers(past[-1])[:, legal]
        return dict(zip(legal, (mixed / mixed.sum()).tolist(), strict=True))

    def _answers(self, position: Position) -> Any:
        engine = position.engine()
        seen = engine.observe(engine.all_rows)
        answers = np.array([ask(agent, *seen, engine.describe)[0] for agent in self._agents], float)
        return answers / answers.sum(axis=1, keepdims=True)
