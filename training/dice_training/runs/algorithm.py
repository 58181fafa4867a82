"""What a run asks of an algorithm, and holding a user's class to that."""

import inspect
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from dice_envs.runtime.checks import hint
from dice_envs.runtime.imports import find_stored
from dice_training.config import Config
from dice_training.networks.agent import LearnedAgent

METHODS = ("iterate", "agent", "state_dict", "load_state_dict")


class Algorithm(Protocol):
    """A way to train, which `train` gives a run folder, evaluations and exact resuming.

    Its class is called with the `Config`, and with the config's `algorithm_kwargs` as keywords. It
    runs in one process. While it is built and during each `iterate`, the global generators of
    torch, NumPy and `random` follow from the config's seed, so they need no saving.

    It takes neither callbacks nor `init_from`. The keys under `ppo` and `selfplay`, and `device`
    and `precision`, have an effect only if it reads them from the config.
    """

    def iterate(self, progress: float) -> tuple[int, Mapping[str, float]]:
        """Make one update, at a point of the run from 0 to 1.

        Returns how many decisions it took, and numbers for the log by their column's name.
        """

    def agent(self) -> LearnedAgent:
        """The agent to evaluate and save, such as one from `module_agent`."""

    def state_dict(self) -> Mapping[str, Any]:
        """All that it needs to go on: numbers, strings, arrays and tensors, in lists and dicts."""

    def load_state_dict(self, state: Any) -> None:
        """Go back to a `state_dict` of an algorithm with this config. Tensors come on the CPU."""


def is_our_ppo(algorithm: type | None) -> bool:
    """Whether it is the default, which None stands for, or else a `SelfPlayPPO`."""
    return algorithm is None or hasattr(algorithm, "_in_run")


def algorithm_of(config: Config) -> type | None:
    """The class that the config names, once it is known to be usable. None means our PPO."""
    if (spec := config.algorithm) is None:
        if config.algorithm_kwargs:
            raise ValueError("algorithm_kwargs is for an algorithm of your own; set algorithm too")
        return None
    algorithm = checked_class(find_stored(spec, f"--import {spec}"))
    signature = inspect.signature(algorithm)
    try:
        signature.bind(config, **config.algorithm_kwargs)
    except TypeError as error:
        unknown = (key for key in config.algorithm_kwargs if key not in signature.parameters)
        hints = (hint(key, signature.parameters) for key in unknown)
        advice = next(filter(None, hints), "")
        raise ValueError(f"{spec}(config, **algorithm_kwargs): {error}{advice}") from None
    if config.init_from and not is_our_ppo(algorithm):
        raise ValueError(f"init_from is for our PPO; give {spec} its start in algorithm_kwargs")
    return algorithm


def checked_class(algorithm: Any) -> type:
    if not isinstance(algorithm, type):
        raise ValueError(f"algorithm must be a class, such as a SelfPlayPPO, not {algorithm!r}")
    if missing := [name for name in METHODS if not callable(getattr(algorithm, name, None))]:
        raise ValueError(
            f"the algorithm {algorithm.__name__} lacks {', '.join(missing)}. Define the methods of "
            "dice_training.Algorithm, or subclass SelfPlayPPO"
        )
    learn = getattr(algorithm, "learn", None)
    if learn and is_our_ppo(algorithm) and not learn.__module__.startswith("dice_training."):
        raise ValueError(
            f"a run never calls {algorithm.__name__}.learn; override iterate, or use a callback"
        )
    return algorithm


class CheckedAlgorithm:
    """A user's algorithm, whose draws are seeded and whose answers are checked."""

    def __init__(self, algorithm: type, config: Config) -> None:
        self.config, self._name, self._updates = config, algorithm.__name__, 0
        with self._seeded():
            self._own = algorithm(config, **config.algorithm_kwargs)
        self.state_dict(), self.agent()  # so that a fault in either shows before any work

    def iterate(self, progress: float) -> tuple[int, Mapping[str, float]]:
        self._updates += 1
        with self._seeded():
            answer = self._own.iterate(progress)
        match answer:
            case (Integral() as decisions, Mapping() as logs) if int(decisions) > 0:
                return int(decisions), {str(name): value for name, value in logs.items()}
        raise ValueError(
            f"{self._name}.iterate must return how many decisions it took, at least 1, and a dict "
            f"for the log, not {answer!r:.80}"
        )

    def agent(self) -> LearnedAgent:
        with self._seeded():
            agent = self._own.agent()
        if not isinstance(agent, LearnedAgent):
            raise ValueError(
                f"{self._name}.agent must return a network that can be saved, such as "
                f"module_agent(module, game), not {agent!r:.80}"
            )
        if differences := agent.game.differences(self.config.make_game()):
            raise ValueError(f"{self._name}.agent was made for {'; '.join(differences)}")
        return agent

    def state_dict(self) -> dict[str, Any]:
        state = self._encoded(self._own.state_dict(), f"{self._name}.state_dict()")
        return {"updates": self._updates, "own": state}

    def load_state_dict(self, state: Any) -> None:
        import torch

        from dice_training.selfplay.user_state import decode_state

        self._updates, current = state["updates"], self._own.state_dict()
        self._own.load_state_dict(decode_state(state["own"], current, torch.device("cpu")))

    def _encoded(self, value: Any, place: str) -> Any:
        from dice_training.selfplay.user_state import encode_state

        try:
            return encode_state(value)
        except (TypeError, RecursionError) as error:
            parts = dict(enumerate(value)) if isinstance(value, list | tuple) else value
            if isinstance(parts, Mapping) and isinstance(error, TypeError):
                for key, part in parts.items():
                    self._encoded(part, f"{place}[{key!r}]")  # which raises for the faulty part
            raise ValueError(
                f"{place} is a {type(value).__name__}, which cannot be saved. Use numbers, "
                "strings, arrays and tensors, in lists and dicts"
            ) from None

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        import torch

        seed = int(np.random.SeedSequence([self.config.seed, self._updates]).generate_state(1)[0])
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
        try:
            with torch.random.fork_rng(devices=gpus):
                random.seed(seed)
                np.random.seed(seed)  # noqa: NPY002
                torch.manual_seed(seed)
                yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002
