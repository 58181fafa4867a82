"""What an agent is, and asking one for moves."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from dice_envs.errors import AgentError
from dice_envs.idle_reads import deciding
from dice_envs.jit import kernel, math_kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample

_SUM_TOLERANCE = 0.01  # leaves room for half-precision networks


class Agent(Protocol):
    """Anything that maps what seats see to the probabilities of their moves. It has no memory.

    An optional attribute `name` labels its results.
    """

    def probabilities(self, observations: Floats, action_masks: Bools) -> Floats:
        """The policy in each of `n` positions.

        Args:
            observations: Floats `[n, size]`.
            action_masks: Booleans `[n, actions]`, true where an action is legal.

        Returns:
            Floats `[n, actions]`. Each row sums to 1, and is zero where an action is illegal.
        """


class Bot(ABC):
    """A base for agents of one game, which checks their input: kernels check nothing.

    A subclass sets `name`, and defines `action_probabilities`.

    Args:
        game: The game that it plays, which it keeps as `game`.

    Raises:
        ValueError: From `probabilities`, if the arrays do not have that game's shapes.
    """

    name: str
    _defined_by: tuple[str, ...] = ("name",)  # what a saved match compares, to know it again

    def __init__(self, game: Any) -> None:
        self.game = game

    def probabilities(self, observations: Any, action_masks: Any) -> Floats:
        """As for `Agent`."""
        observations, masks = checked_batch(self, observations, action_masks)
        weights = np.zeros(masks.shape, np.float32)
        self.action_probabilities(observations, masks, weights)
        return weights

    @abstractmethod
    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        """Write each row's probabilities into `weights`, which starts as zeros."""


class CompiledBot(Bot):
    """A bot whose policy is one kernel, which an environment can call without leaving its own."""

    @abstractmethod
    def _policy_kernel(self, rows: int) -> tuple[Any, ...]:
        """The kernel, and its arguments after those of `action_probabilities`.

        Any scratch space among them is new, and will do for that many rows.
        """

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        policy, *arguments = self._policy_kernel(len(masks))
        policy(observations, masks, weights, *arguments)


def policy_kernel_of(opponent: Any, members: Any) -> tuple[Any, ...] | None:
    """An opponent's `_policy_kernel`, unless a subclass or its user has changed how it plays.

    A population reads the member of each row from `members`.
    """
    if not hasattr(type(opponent), "_policy_kernel"):
        return None
    for name in ("probabilities", "action_probabilities", "probabilities_of"):
        is_ours = getattr(type(opponent), name, Bot).__module__.startswith("dice_envs.")
        if name in vars(opponent) or not is_ours:
            return None
    found: tuple[Any, ...] = opponent._policy_kernel(
        members if is_drawn(opponent) else len(members)
    )
    return found


def checked_batch(agent: Any, observations: Any, action_masks: Any) -> tuple[Floats, Bools]:
    """The arrays as kernels need them, if they have the shapes of the agent's game."""
    observations, masks = _for_kernels(observations, np.float32), _for_kernels(action_masks, bool)
    size, actions = agent.game.observation_size, agent.game.num_actions
    if observations.shape[1:] != (size,) or masks.shape != (len(observations), actions):
        raise ValueError(
            f"{agent.name} needs observations [n, {size}] and masks [n, {actions}], not "
            f"{list(observations.shape)} and {list(masks.shape)}; it plays {agent.game!r}"
        )
    return observations, masks


def _for_kernels(values: Any, kind: type) -> Any:
    array: np.ndarray = np.asarray(values, kind, "C")
    return array if array.flags.writeable else array.copy()


class RandomBot(CompiledBot):
    """Plays uniformly among the legal actions."""

    name = "random"
    reads_extra_sections = False

    def _policy_kernel(self, rows: int) -> tuple[Any, ...]:
        return (_play_at_random,)


@kernel
def _play_at_random(observations: Floats, masks: Bools, weights: Floats) -> None:
    for row in range(len(masks)):
        count = 0
        for action in range(masks.shape[1]):
            count += masks[row, action]
        share = np.float32(1 / max(count, 1))
        for action in range(masks.shape[1]):
            weights[row, action] = masks[row, action] * share


class Narrowed:
    """An agent at a table whose observations have sections that it was not made for."""

    _defined_by = ("agent",)

    def __init__(self, agent: Any, made_for: BaseGame, game: BaseGame) -> None:
        self.name, self.game, self.agent = name_of(agent), game, agent
        self._columns: Any = game.observation_columns(made_for)
        self.reads_extra_sections = reads_extra_sections(agent, made_for)

    def probabilities(self, observations: Floats, action_masks: Bools) -> Floats:
        observations, masks = checked_batch(self, observations, action_masks)
        answer: Floats = self.agent.probabilities(observations.take(self._columns, 1), masks)
        return answer


def reads_extra_sections(agent: object, game: BaseGame) -> bool:
    """Whether its moves may depend on what the game's `observation_options` add."""
    has_any = game.observation_size > game.without_extra_sections().observation_size
    return has_any and getattr(agent, "reads_extra_sections", True)


def as_agent(spec: Any, game: BaseGame) -> Agent:
    """A bot by name, or the agent itself, once it is known to fit the game."""
    if isinstance(spec, str):
        is_population = spec == "population" and game.population and spec not in game.bots
        spec = game.population(game) if is_population else game.make_bot(spec)
    refuse_drawn(spec)
    if not callable(getattr(spec, "probabilities", None)):
        raise ValueError(
            "an agent is a bot's name or an object with a method "
            f"probabilities(observations, action_masks), not {spec!r}. "
            "What has act(view, legal) must subclass dice_envs.Player"
        )
    own: Any = getattr(spec, "game", None)
    shows_less = isinstance(own, BaseGame) and own.observation_size < game.observation_size
    if shows_less and game.observation_columns(own) is not None:
        return Narrowed(spec, own, game)
    check_made_for(spec, game)
    agent: Agent = spec
    return agent


def check_made_for(agent: object, game: BaseGame) -> None:
    made_for = getattr(agent, "game", None)
    if isinstance(made_for, BaseGame) and (differences := made_for.differences(game)):
        raise ValueError(f"agent {name_of(agent)!r} was made for {'; '.join(differences)}")


def is_drawn(opponent: object) -> bool:
    """True for a population or a mixture, in any form."""
    return getattr(opponent, "is_drawn", False) is True


def refuse_drawn(opponent: object) -> None:
    if is_drawn(opponent):
        raise ValueError(
            f"{name_of(opponent)!r} draws another opponent for each game, and this needs one "
            "fixed policy. Name a single agent"
        )


def is_sb3_model(spec: object) -> bool:
    """This goes by the names of its classes, since importing Stable-Baselines3 takes seconds."""
    modules = (base.__module__ for base in type(spec).__mro__)
    return "stable_baselines3.common.base_class" in modules and not hasattr(spec, "probabilities")


def name_of(agent: object) -> str:
    return str(getattr(agent, "name", type(agent).__name__))


def ask(agent: Agent, observations: Floats, masks: Bools, describe: Callable[[int], str]) -> Floats:
    """An agent's checked probabilities. `describe` puts a row's position in words, for errors."""

    def failure(problem: str, row: int) -> AgentError:
        return AgentError(f"agent {name_of(agent)!r} {problem} in this position:\n{describe(row)}")

    refuse_drawn(agent)
    try:
        with deciding(name_of(agent)):
            # The copy keeps an agent that writes to its mask from making an action legal.
            answer = np.asarray(agent.probabilities(observations, masks.copy()))
    except Exception as error:
        # Only asking again could tell which row was at fault, and each call may be paid for.
        among = f" on a batch of {len(masks)}, the first of them" if len(masks) > 1 else ""
        raise failure(f"raised {type(error).__name__}: {error}{among}", 0) from error
    if answer.shape != masks.shape or answer.dtype.kind not in "fiub":
        raise failure(
            f"returned {answer.dtype} in shape {answer.shape}, not numbers in {masks.shape},", 0
        )
    answer = np.ascontiguousarray(answer, np.float64 if answer.dtype == np.float64 else np.float32)
    if (row := first_unsound_row(answer, masks)) >= 0:
        raise failure(_flaw(answer[row], masks[row]), row)
    return answer


def ask_in(agent: Agent, engine: Engine, rows: Ints) -> Floats:
    """The agent's checked probabilities in some of an engine's games."""
    return ask(agent, *engine.observe(rows), lambda index: engine.describe(rows[index]))


def first_places(agents: Sequence[object]) -> Ints:
    """An agent with several places is asked once for them all, under the first of them."""
    identities = [id(agent) for agent in agents]
    return np.array([identities.index(each) for each in identities])


def choose(agent: Agent, engine: Engine, rows: Ints, draws: Floats) -> Ints:
    """The agent's moves in some of an engine's games, given a uniform draw for each."""
    return sample(ask_in(agent, engine, rows), draws)


@math_kernel
def first_unsound_row(probabilities: Floats, masks: Bools) -> int:
    for row in range(len(masks)):
        total, unsound = np.float32(0), False
        for action in range(masks.shape[1]):
            weight = probabilities[row, action]
            total += weight
            unsound |= (weight < 0) | ((weight > 0) & (not masks[row, action]))
        if unsound or not abs(total - 1) <= _SUM_TOLERANCE:
            return row
    return -1


def _flaw(probabilities: Floats, mask: Bools) -> str:
    if not np.isfinite(probabilities).all():
        return "returned NaN or infinity"
    if (probabilities < 0).any():
        return "returned a negative probability"
    if (illegal := np.flatnonzero((probabilities > 0) & ~mask)).size:
        return f"put weight on the illegal action {illegal[0]}"
    return f"returned probabilities that sum to {probabilities.sum():.4g}, not 1,"
