"""The coach's advice, which the terminal and the browser both show."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import numpy as np

from dice_envs.agents import Agent, name_of
from dice_envs.players import Player
from dice_envs.runtime.arrays import Ints
from dice_training.evaluation.action_values import SAMPLES, estimate_values
from dice_training.games.record import COACH_TREMBLE
from dice_training.games.registry import record_of
from dice_training.play.session import Session

MOST_TRIED = 24  # moves; a game may have hundreds of legal ones
FULL_EFFORT_ACTIONS = 200  # a game with more actions has slower and longer rounds, so we try less
MOST_SHOWN, BEST_SHOWN = 5, 3
RAREST = 0.005  # the least probability at which a move counts as one that the coach plays


def advise(session: Session, coach: Agent | Player, load: Callable[[str], Any]) -> dict[str, Any]:
    """Advice for the seat to move, from what that seat may know. `load` gives an agent by name.

    All the chances in one answer rest on one assumption, which its `notes` state.
    """
    game, view = session.game, session.view(session.to_move or 0)
    record, policy = record_of(game), session.policy(coach)
    likeliest = np.argsort(-policy, kind="stable")
    likeliest = likeliest[session.mask()[likeliest]]
    played = likeliest[policy[likeliest] >= min(RAREST, policy.max())].tolist()
    model, notes = _model_of_play(session, coach, load)
    beliefs = None if model is None else record.read_hands(game, view, model)
    bid_holds = beliefs["bid_holds"] if beliefs else record.chance_right(game, view, None)
    # Without beliefs, bid_holds ignores the bids. A tremble of 1 makes the values ignore them too.
    tremble = COACH_TREMBLE if beliefs else 1.0

    tips: dict[int, dict[str, Any]] = {action: {} for action in played[:MOST_SHOWN]}
    if model is not None and record.sample_outcomes:
        tips = _valued_moves(session, model, likeliest, played, tremble)
        notes.append(_assumption(model, tremble * (bid_holds is not None)))
    elif beliefs:
        notes.append(_assumption(model, tremble))
    else:
        for action, tip in tips.items():
            if (right := record.chance_right(game, view, game.action_names[action])) is not None:
                tip["chance_right"] = right
        if bid_holds is not None or any(tips.values()):
            notes.append("These chances take the unseen dice as random, whatever has been bid.")
    if isinstance(coach, Player):  # which names one move, and not how likely it was
        move = game.action_names[played[0]]
        notes.insert(0, f"Asked once, {_short_name(coach)} chose {move}.")
    else:
        tips = {action: {"probability": float(policy[action])} | tips[action] for action in tips}
    advice = [{"move": game.action_names[action]} | tip for action, tip in tips.items()]
    return {"advice": advice, "bid_holds": bid_holds, "notes": notes, "beliefs": beliefs}


def _model_of_play(
    session: Session, coach: Agent | Player, load: Callable[[str], Any]
) -> tuple[Agent | None, list[str]]:
    """The agent that every seat is assumed to play as, or else a note on why there is none."""
    record = record_of(session.game)
    if name := record.table.rollout_agent:
        try:
            return load(name), []
        except ValueError:
            return None, [f"Win chances need {name}, which cannot play these rules."]
    if isinstance(coach, Player):
        note = f"{_short_name(coach)} plays one game at a time, so it gives no win chances."
        return None, [note] if record.sample_outcomes else []
    return coach, []


def _valued_moves(
    session: Session, model: Agent, likeliest: Ints, played: list[int], tremble: float
) -> dict[int, dict[str, Any]]:
    """The best moves and the coach's likeliest, by falling win chance."""
    game = session.game
    effort = np.clip(FULL_EFFORT_ACTIONS / game.num_actions, 0.2, 1)
    is_likely = np.arange(len(likeliest)) < MOST_TRIED * effort
    tried = likeliest[is_likely | record_of(game).ends_round(game, likeliest)]
    policies, samples = [model] * game.num_players, int(SAMPLES * effort)
    values, errors = estimate_values(
        game, session.states, policies, samples, actions=tried, tremble=tremble
    )
    ranked = tried[np.argsort(-values[tried], kind="stable")].tolist()
    shown = [*dict.fromkeys(ranked[:BEST_SHOWN] + played)][:MOST_SHOWN]
    return {
        action: {"win_chance": float(values[action]), "error": float(errors[action])}
        for action in ranked
        if action in shown
    }


def _assumption(model: Any, tremble: float) -> str:
    usual = f"These figures assume that everyone plays as {_short_name(model)} does"
    if tremble == 1:
        return f"{usual} from now on. They take the unseen dice as random, whatever has been bid."
    return usual + (f", but that {tremble:.0%} of the bids so far were random." if tremble else ".")


def _short_name(agent: Any) -> str:
    return PurePath(name_of(agent)).name
