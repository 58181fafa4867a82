"""Training beside tuned `MaskablePPO`, each on one core and in float32."""

import math
import time
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

from stable_baselines3.common.callbacks import BaseCallback

from dice_envs.agents import Agent
from dice_envs.game import game_of
from dice_training.bench.measure import Row, compare
from dice_training.bench.peer import peer_agent, tuned_maskable_ppo, unchecked_distributions
from dice_training.config import Config, load_config
from dice_training.config.changes import with_changes
from dice_training.evaluation.matches import MatchResult, play_match
from dice_training.networks.hardware import limited_threads
from dice_training.selfplay.ppo import SelfPlayPPO
from dice_training.wording import percent_range

PEER_STEPS, GAMES = 1_500_000, 10_000
SEEDS, JUDGING_SEED = (201, 202, 203), 2027  # which chose no setting
SETTINGS = ["device=cpu", "precision=float32"]
BY_FACE = {"ppo": {"network": "by_face", "net_arch": [32, 32]}}


class Trained(NamedTuple):
    agent: Agent
    steps: int
    seconds: float  # of the CPU


class _Limit(BaseCallback):
    reads_locals = False

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._deadline, self._is_over = time.process_time() + seconds, False

    def _on_rollout_start(self) -> None:
        self._is_over = self.model.num_timesteps > 0 and time.process_time() > self._deadline

    def _on_step(self) -> bool:
        return not self._is_over


def training(most_seconds: float) -> Iterator[Row]:
    """No run takes over `most_seconds`."""
    peers, bluffers, by_face, dwarven = [], [], [], []
    with limited_threads(1), unchecked_distributions():
        for name in ("bluffers_quick", "dwarven_quick"):
            _ours(load_config(name, SETTINGS), 0)  # compiles all that the timed runs need
        _ours(with_changes(load_config("bluffers_quick", SETTINGS), BY_FACE), 0)
        for seed in SEEDS:
            config = load_config("bluffers_quick", [*SETTINGS, f"seed={seed}"])
            peers.append(train_peer(config, most_seconds))
            bluffers.append(_ours(config, most_seconds))
            by_face.append(_ours(with_changes(config, BY_FACE), most_seconds))
            config = load_config("dwarven_quick", [*SETTINGS, f"seed={seed}"])
            dwarven.append(_ours(config, most_seconds))

    speed, peer_speed = (median(r.steps / r.seconds for r in runs) for runs in (bluffers, peers))
    note = f"equal networks, in float32; medians of {len(SEEDS)} seeds, as are the rows below"
    yield compare("training v tuned MaskablePPO", speed, peer_speed, "decisions/CPU-s", "", note)
    speed = median(run.steps / run.seconds for run in by_face)
    note = "the same config, with a by_face network of [32, 32]"
    yield compare("by_face v tuned MaskablePPO", speed, peer_speed, "decisions/CPU-s", "", note)
    for name, runs in (("bluffers_quick", bluffers), ("dwarven_quick", dwarven)):
        seconds, steps = median(run.seconds for run in runs), min(run.steps for run in runs)
        note = f"cut short at {steps:,} steps" * (steps < load_config(name).total_steps)
        title = f"{name} v {PEER_STEPS:,} steps of the peer"
        yield compare(title, seconds, PEER_STEPS / peer_speed, "CPU-s", "", note)
    for bot in ("probabilistic", "bayesian"):
        ours, peer = (judged([run.agent for run in runs], bot) for runs in (bluffers, peers))
        yield wins_row(f"bluffers_quick and the peer, each v {bot}", ours, peer)
    yield wins_row("dwarven_quick v expectimax", judged([r.agent for r in dwarven], "expectimax"))


def judged(agents: Sequence[Agent], bot: str) -> MatchResult:
    """The median agent's match."""
    matches = [play_match(game_of(agent), agent, bot, GAMES, JUDGING_SEED) for agent in agents]
    return sorted(matches, key=lambda match: match.win_rate)[len(matches) // 2]


def wins_row(title: str, ours: MatchResult, peer: MatchResult | None = None) -> Row:
    intervals = " v ".join(percent_range(match.interval) for match in (ours, peer) if match)
    note = f"{intervals}, over {ours.games:,} games"
    theirs = 100 * peer.win_rate if peer else None
    return Row(title, 100 * ours.win_rate, theirs, "% won", None, note=note)


def _ours(config: Config, most_seconds: float) -> Trained:
    model = SelfPlayPPO(config)
    seconds = _learn(model, config.total_steps, most_seconds)
    return Trained(model.agent(), model.num_timesteps, seconds)


def train_peer(config: Config, most_seconds: float) -> Trained:
    _learn(tuned_maskable_ppo(config.ppo.net_arch, 0), 1, math.inf)  # likewise
    model = tuned_maskable_ppo(config.ppo.net_arch, config.seed)
    seconds = _learn(model, PEER_STEPS, most_seconds)
    return Trained(peer_agent(model), model.num_timesteps, seconds)


def _learn(model: Any, steps: int, most_seconds: float) -> float:
    started = time.process_time()
    model.learn(steps, _Limit(most_seconds), log_interval=None)
    return time.process_time() - started
