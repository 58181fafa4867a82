"""Training beside stock `MaskablePPO`, each on one core."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from dice_envs.adapters.single_agent import DiceEnv
from dice_envs.game import Game
from dice_training.bench.measure import Row, compare
from dice_training.config import load_config
from dice_training.evaluation.matches import play_match
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.hardware import tuned_process
from dice_training.networks.plain.agent import NetworkAgent
from dice_training.networks.plain.policy import Net, actor_modules
from dice_training.selfplay.ppo import SelfPlayPPO

GOAL, GAMES = 0.55, 4000
PROFILED_ROLLOUTS = 20
PRODUCTS = ("aten::addmm", "aten::mm")


class _Race(BaseCallback):
    """Stops when the agent first reaches the goal. Its clock counts only training's CPU time."""

    reads_locals = False

    def __init__(self, agent: Callable[[], LearnedAgent], every: float, limit: float) -> None:
        super().__init__()
        self._agent, self._every, self._limit = agent, every, limit
        self.seconds, self.win_rate, self._checked_at, self._resumed = 0.0, 0.0, 0.0, 0.0
        self.steps = 0
        self.reached_at: float | None = None

    def _on_training_start(self) -> None:
        self._resumed = time.process_time()

    def _on_rollout_start(self) -> None:
        self.seconds += time.process_time() - self._resumed
        self.steps = self.model.num_timesteps
        due = self.seconds >= min(self._checked_at + self._every, self._limit)
        if due and self.reached_at is None:
            agent, self._checked_at = self._agent(), self.seconds
            self.win_rate = play_match(
                agent.game, agent, "probabilistic", GAMES, self.steps
            ).win_rate
            self.reached_at = self.seconds if self.win_rate >= GOAL else None
        self._resumed = time.process_time()

    def _on_step(self) -> bool:
        return (self.seconds < self._limit and self.reached_at is None) or not self.steps


def training(stock_seconds: float) -> Iterator[Row]:
    config = load_config("bluffers_quick", ["device=cpu"])
    with tuned_process(1):
        rollout = config.ppo.n_envs * config.ppo.n_steps
        SelfPlayPPO(config).learn(2 * rollout)  # compiles all that the timed runs need
        share = _share_of_products(SelfPlayPPO(config), PROFILED_ROLLOUTS * rollout)
        model = SelfPlayPPO(config)
        ours = _Race(model.agent, every=1, limit=stock_seconds)
        model.learn(config.total_steps, ours, log_interval=None)

        env = DiceEnv("bluffers")
        stock_model = MaskablePPO("MlpPolicy", env, seed=0, device="cpu")
        stock = _Race(lambda: _stock_agent(stock_model, env.game), every=15, limit=stock_seconds)
        stock_model.learn(10**12, stock)

    speeds = ours.steps / ours.seconds, stock.steps / stock.seconds
    note = "each counts the decisions that it learns from"
    yield compare("training v stock MaskablePPO", *speeds, "decisions/CPU-s", "≥ 40", note)
    notes = [
        f"{name} stands at {race.win_rate:.1%} of {GAMES:,} games after {race.seconds:.0f} s"
        for name, race in (("ours", ours), ("stock", stock))
        if race.reached_at is None
    ]
    title = f"time to win {GOAL:.0%} against probabilistic"
    yield Row(title, ours.reached_at, stock.reached_at, "CPU-s", None, note="; ".join(notes))
    yield Row("matrix products' share of training", 100 * share, None, "%", None, "> 50%")


def _share_of_products(model: SelfPlayPPO, steps: int) -> float:
    """The profiler slows the rest, so the whole is timed in a run without it."""
    model.learn(steps)
    started = time.perf_counter()
    model.learn(steps)
    whole = time.perf_counter() - started
    with torch.autograd.profiler.profile() as profile:
        model.learn(steps)
    events: Any = profile.key_averages()
    return float(sum(e.self_cpu_time_total for e in events if e.key in PRODUCTS) / 1e6 / whole)


def _stock_agent(model: MaskablePPO, game: Game) -> NetworkAgent:
    layers = Net.of(actor_modules(model.policy), torch.float32).layers()
    return NetworkAgent(game, layers, activation="tanh")
