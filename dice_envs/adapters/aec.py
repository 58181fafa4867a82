"""Any of our games as a PettingZoo AEC environment."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from dice_envs import migrations
from dice_envs.adapters import masked
from dice_envs.errors import IllegalActionError
from dice_envs.idle_reads import note_move, note_read
from dice_envs.rendering.renderer import FRAMES_PER_SECOND, RENDER_MODES, Renderer
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.checks import check_choice, check_flag, check_seed
from dice_envs.runtime.core import PLAYING, TRUNCATED
from dice_envs.runtime.engine import Engine, LoneGame, forfeits
from dice_envs.text.wording import seat_name

_BOOKKEEPING = (
    *("agents", "agent_selection", "rewards", "_cumulative_rewards"),
    *("terminations", "truncations", "infos"),
)


@dataclass(frozen=True)
class Snapshot:
    """A moment of a game, future rolls included. It can be restored any number of times.

    Attributes:
        game: The game that it belongs to.
        state: The state's bytes.
        bookkeeping: PettingZoo's rewards, flags and selection.
    """

    game: BaseGame
    state: bytes
    bookkeeping: tuple[Any, ...]

    __setstate__ = migrations.load_snapshot


class DiceAECEnv(AECEnv):
    """A game as a PettingZoo AEC environment. `Game.env` makes one.

    `reset(options=…)` refuses a key that is a game option, or that looks like a misspelling. It
    only warns about other unknown keys, because PettingZoo requires those to pass.

    Args:
        game: The game.
        render_mode: "ansi", "rgb_array" or "human".
        render_seat: Whose view is rendered: a seat's number, "own" or "all".
        illegal_action: "raise", or "forfeit" to end the game with the mover's loss.
        dict_observation: Whether an observation is `{"observation", "action_mask"}`. If not, it is
            the plain vector, and the mask is in the info.

    Raises:
        IllegalActionError: From `step`, which then changes nothing.
        RuntimeError: From a method that needs a game, before `reset`.
    """

    _make_move: Callable[[Ints], Floats] | None = None  # see `hosting`
    dict_observation = True

    def __init__(
        self,
        game: BaseGame,
        render_mode: str | None = None,
        render_seat: int | str = "all",
        illegal_action: str = "raise",
        dict_observation: bool = True,
    ) -> None:
        self.dict_observation = check_flag("dict_observation", dict_observation)
        self.game, self.render_mode = game, render_mode
        self._renderer = Renderer(game, render_mode, render_seat)
        self._forfeit = forfeits(illegal_action)
        self.metadata = {
            "name": f"{game.name}_dice_v{game.version}",
            "render_modes": list(RENDER_MODES),
            "render_fps": FRAMES_PER_SECOND,
            "is_parallelizable": False,
        }
        self.possible_agents = [seat_name(seat) for seat in range(game.num_players)]
        self.observation_spaces = {
            agent: masked.observation_space(game, dict_observation) for agent in self._numbers
        }
        self.action_spaces = {agent: spaces.Discrete(game.num_actions) for agent in self._numbers}
        self.state_space = spaces.Box(
            -1, 1, (game.num_players * game.observation_size,), np.float32
        )
        self._engine = Engine(game, 1)
        self._started = False

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_lone"}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """`options` sets up a position. Without a seed, the random stream goes on."""
        position = self.game.check_position(options)
        note_move(self)
        if not self._started:  # seeded only now, so that copies of a new environment differ
            self._engine.seed(None)
        self._engine.start(self._engine.all_rows, position, check_seed(seed))
        self._started = True
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._select()
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        if not self._started:
            self._require_game("step")
        if not self.agents:
            raise RuntimeError("the game is over; call reset() before step()")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise IllegalActionError(f"{agent} is done, so its action is None, not {action!r}")
            self._was_dead_step(None)
            self._select()
            return
        lone = self._lone
        if not (is_legal := lone.choose(self._engine.as_action_id(action))) and not self._forfeit:
            raise self._engine.illegal_action(0, action)
        note_move(self)
        if self._make_move:
            lone.rewards[:] = self._make_move(lone.actions.copy())[0]
        else:
            lone.step()
        if not is_legal:
            self.infos = self.infos | {agent: {"forfeit": True}}
        self._cumulative_rewards[agent] = 0.0
        if is_paid := any(paid := lone.rewards.tolist()):
            self.rewards = {name: paid[self._numbers[name]] for name in self.agents}
            self._accumulate_rewards()
        else:
            self.rewards = dict.fromkeys(self.agents, 0.0)
        # Under the rank reward, a seat may leave with nothing.
        if is_paid or lone.status.item() != PLAYING or any(lone.out.tobytes()):
            self._mark_done()
        self._select()
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Any:
        self._require_game("observe")
        seen = self._lone.observe(self._seat(agent))
        return seen if self.dict_observation else seen["observation"]

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._require_game("last")
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def state(self) -> Floats:
        """Every seat's observation, in the order of the seats."""
        self._require_game("state")
        self._lone.observe_all()
        return self._lone.observations.flatten()

    def view(self, agent: str | None = None) -> Any:
        """What a seat may know, as a frozen dataclass. By default, the selected one."""
        self._require_game("view")
        return self._engine.view(0, self._seat(agent or self.agent_selection))

    def action_masks(self) -> Bools:
        """The selected seat's legal actions."""
        self._require_game("action_masks")
        return self._lone.observe(self._seat(self.agent_selection))["action_mask"].view(np.bool_)

    def action_name(self, action: int) -> str:
        """The name of an action id."""
        return self.game.action_name(action)

    def action_id(self, name: str) -> int:
        """The id of an action's name."""
        return self.game.action_id(name)

    def snapshot(self) -> Snapshot:
        """This moment of the game, for `restore`."""
        self._require_game("snapshot")
        bookkeeping = tuple(copy.copy(getattr(self, name)) for name in _BOOKKEEPING)
        return Snapshot(self.game, self._engine.states.tobytes(), bookkeeping)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a `snapshot` of a game with the same options."""
        if not isinstance(snapshot, Snapshot) or _table(snapshot.game) != _table(self.game):
            raise ValueError(f"restore() takes a snapshot() of {self.game!r}")
        note_move(self)
        self._engine.states.view(np.uint8)[:] = np.frombuffer(snapshot.state, np.uint8)
        for name, value in zip(_BOOKKEEPING, snapshot.bookkeeping, strict=True):
            setattr(self, name, copy.copy(value))
        self.infos = {agent: dict(self.infos.get(agent, {})) for agent in self.agents}
        if not self.dict_observation:
            self._put_masks_in_infos()
        self._started = True

    def redraw_hidden(self, agent: str, seed: int | None = None, beliefs: Any = None) -> None:
        """Draw anew all that `agent` cannot see: the others' dice, and every roll to come.

        The dice are fair, or follow `beliefs`, from `bluffers.beliefs` for that agent's view.
        """
        self._require_game("redraw_hidden")
        if beliefs is not None and getattr(beliefs, "view", None) != self.view(agent):
            raise ValueError(f"beliefs must be inferred from view({agent!r}) as it is now")
        self._engine.redraw_hidden(self._seat(agent), check_seed(seed))
        if beliefs is not None:
            beliefs.deal(self._engine.states, seed)

    def render(self) -> Any:
        self._require_game("render")
        return self._renderer.render(self._engine, self._seat(self.agent_selection))

    def close(self) -> None:
        self._renderer.close()

    @cached_property
    def _lone(self) -> LoneGame:
        return LoneGame(self._engine)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {agent: seat for seat, agent in enumerate(self.possible_agents)}

    def _put_masks_in_infos(self) -> None:
        self._lone.observe_all()
        masks, seats = self._lone.masks.copy(), self._numbers
        self.infos = {e: self.infos[e] | {"action_mask": masks[seats[e]]} for e in self.agents}

    def _mark_done(self) -> None:
        status, out = self._lone.status.item(), self._lone.out.tobytes()
        for agent in self.agents:
            is_out = status != PLAYING or bool(out[self._numbers[agent]])
            self.truncations[agent] = status == TRUNCATED
            self.terminations[agent] = is_out and status != TRUNCATED

    def _select(self) -> None:
        """Agents that are done take their last, empty step before play goes on."""
        if not self.dict_observation:
            self._put_masks_in_infos()
        for agent in self.agents:
            if self.terminations[agent] or self.truncations[agent]:
                self.agent_selection = agent
                return
        self.agent_selection = self.possible_agents[self._lone.to_move.item()]

    def _seat(self, agent: str) -> int:
        if agent not in self._numbers:
            check_choice("agent", agent, self._numbers)
        return self._numbers[agent]

    def _require_game(self, method: str) -> None:
        if not self._make_move:
            note_read(self)
        if not self._started:
            raise RuntimeError(f"call reset() before {method}()")


@contextmanager
def hosting(env: DiceAECEnv, make_move: Callable[[Ints], Floats]) -> Iterator[Engine]:
    """Lends a match the engine. `make_move` steps it, and sees what gets through the wrappers."""
    env._make_move = make_move
    try:
        yield env._engine
    finally:
        del env._make_move


def _table(game: BaseGame) -> tuple[Any, ...]:
    return game.id, game.state_dtype, game.options
