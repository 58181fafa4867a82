"""What happens between the updates of a run: logging, evaluation, checkpoints and stopping."""

import math
import re
import time
import warnings
from collections import ChainMap
from collections.abc import Callable
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from tqdm import tqdm

from dice_training.evaluation.exploitability import exploitability, timed_method
from dice_training.evaluation.matches import MatchResult, play_match
from dice_training.games.registry import record_of
from dice_training.networks.agent import LearnedAgent
from dice_training.selfplay.distributed import alone
from dice_training.selfplay.ppo import SelfPlayPPO
from dice_training.selfplay.user_state import describe_lost
from dice_training.storage.checkpoints import save_checkpoint
from dice_training.storage.progress import STEPS
from dice_training.storage.run_folder import RunFolder, evaluation_in

LOG_ROWS = 100
EVALUATIONS = 10
EVALUATION_SEEDS = 2**64  # and up, so that they are never the ones that `dice eval` is given

OnEvaluation = Callable[[dict[str, float]], object]


class TrainingCallback(BaseCallback):
    """Every process of a group runs one. Only the first writes anything."""

    model: SelfPlayPPO
    evaluation: dict[str, float]  # the latest
    reads_locals = False

    def __init__(
        self,
        folder: RunFolder,
        judges: dict[str, Any],
        resumed: dict[str, Any] | None,
        progress: bool,
        on_evaluation: OnEvaluation | None,
    ) -> None:
        super().__init__()
        self.interrupted = False  # set this to save and stop after the update in progress
        self._folder, self._progress, self._is_new = folder, progress, resumed is None
        self._judges, self._on_evaluation = judges, on_evaluation
        self._best_score = resumed["best_score"] if resumed else -1.0
        self._earlier_seconds = resumed["seconds"] if resumed else 0.0

    def _init_callback(self) -> None:
        self._run_logger = self.logger

    def _on_training_start(self) -> None:
        config, self._leads = self.model.config, self.model.group.rank == 0
        self._steps = self.model.num_timesteps
        self._started = self._saved_at = time.monotonic()
        self._first_step = self._steps
        self._bar = tqdm(
            total=config.total_steps,
            initial=self._steps,
            unit=" steps",
            unit_scale=True,
            mininterval=0.5,
            smoothing=0.05,
            disable=not (self._progress and self._leads),
        )
        self._share(self._folder.last_evaluation(self._steps) if self._leads else {})
        if self._is_new:
            self._save()

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps > self._steps:
            self._after_update(last=False)

    def _on_training_end(self) -> None:
        if self.model.num_timesteps > self._steps:
            self._after_update(last=True)
        self.close()

    def close(self) -> None:
        if hasattr(self, "_bar"):
            self._bar.close()

    def _after_update(self, last: bool) -> None:
        config, now = self.model.config, time.monotonic()
        before, self._steps = self._steps, self.model.num_timesteps
        self._bar.update(min(self._steps, config.total_steps) - self._bar.n)

        def passed(interval: float) -> bool:
            return self._steps // interval > before // interval

        stop, overdue = self.model.group.all_reduce_max(
            self.interrupted or now - self._started >= (config.time_limit or math.inf),
            now - self._saved_at >= config.checkpoint_every,
        )
        evaluate = last or passed(config.evaluation.every or config.total_steps / EVALUATIONS)
        if evaluate:
            results = self._play_judges()
            if self._leads:
                self._evaluate(results)
            self._share(evaluation_in({**self.logger.name_to_value, STEPS: self._steps}))
        if self._leads and (evaluate or stop or passed(config.total_steps / LOG_ROWS)):
            self._log()
        if evaluate or stop or overdue:
            self._save()
        if evaluate:  # The run is saved by now, so the user's function may raise.
            goes_on = self._on_evaluation({**self.evaluation}) if self._on_evaluation else None
            (stop,) = self.model.group.all_reduce_max(stop or not (goes_on is None or goes_on))
        self.model.stop_requested = bool(stop)

    def _share(self, evaluation: dict[str, float]) -> None:
        """Give the first process's evaluation to all, and through `locals` to their callbacks."""
        self.evaluation = self.model.group.all_gather(evaluation)[0]
        self.locals["evaluation"] = {**self.evaluation}

    def _play_judges(self) -> dict[str, MatchResult]:
        """The processes share the matches."""
        games, group, agent = (
            self.model.config.evaluation.games,
            self.model.group,
            self.model.agent(),
        )
        own = {
            name: play_match(agent.game, agent, judge, games, EVALUATION_SEEDS + self._steps)
            for name, judge in [*self._judges.items()][group.rank :: group.size]
        }
        results = ChainMap(*group.all_gather(own))
        return {name: results[name] for name in self._judges}

    def _evaluate(self, results: dict[str, MatchResult]) -> None:
        config, agent = self.model.config, self.model.agent()
        rates = {}
        for name, result in results.items():
            rates[name] = result.win_rate
            self.logger.record(f"eval/{name}", result.win_rate)
            self.logger.record(f"eval_low/{name}", result.interval[0])
            self.logger.record(f"eval_high/{name}", result.interval[1])
        self._bar.set_postfix_str(", ".join(f"{name} {rate:.1%}" for name, rate in rates.items()))
        save_checkpoint(self._folder.snapshot(self._steps), agent.checkpoint(), self._details())
        score = float(np.mean(list(rates.values()) or 0))
        if config.evaluation.exploitability:
            self._exploit("last", self.model.agent(average=False))
            gain = self._exploit("average", agent)
            score = -gain if config.evaluation.best_by == "exploitability" else score
        if score >= self._best_score:
            self._best_score = score
            save_checkpoint(self._folder.best, agent.checkpoint(), self._details())

    def _exploit(self, label: str, agent: LearnedAgent) -> float:
        game, search = agent.game, record_of(agent.game).best_response
        search = search if search and search.applies(game) else None
        seconds = self.model.config.evaluation.exploitability_seconds
        with alone():
            found = exploitability(
                game, agent, seconds, method=timed_method(game), seed=self._steps
            )
        self.logger.record(f"exploiter_wins/{label}", found.best_response_win_rate)
        self.logger.record(f"exploitability/{label}", found.exploitability)
        self.logger.record(f"exploitability_is_exact/{label}", int(found.exact))
        for title, measure in (
            search.exact_measures(game) if search and not found.exact else {}
        ).items():
            name = re.sub(r"^the |\s*\(.*\)", "", title.lower()).replace(" ", "_")
            self.logger.record(f"exploitability/{label}_{name}", measure(agent))
        return found.exploitability

    def _log(self) -> None:
        elapsed = time.monotonic() - self._started
        self.logger.record(STEPS, self._steps, exclude="tensorboard")
        self.logger.record("time/time_elapsed", self._earlier_seconds + elapsed)
        self.logger.record("time/fps", int((self._steps - self._first_step) / elapsed))
        self.logger.record(
            "time/games", self.model.learner.collector.games_finished * self.model.group.size
        )
        self.model.record_results()
        if episodes := self.model.ep_info_buffer:
            for key, name in (("r", "ep_rew_mean"), ("l", "ep_len_mean")):
                self.logger.record(f"rollout/{name}", np.mean([each[key] for each in episodes]))
        if (logger := self.logger) is not self._run_logger:  # a callback has called `set_logger`
            for name, value in logger.name_to_value.items():
                self._run_logger.record(name, value, logger.name_to_excluded[name])
            self._run_logger.dump(self._steps)
        logger.dump(self._steps)

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        state = self.model.training_state()
        if self._leads:
            if lost := state["attributes"][0]["lost"]:
                warnings.warn(f"this run will not resume: {describe_lost(lost)}", stacklevel=1)
            seconds = self._earlier_seconds + self._saved_at - self._started
            training = {"model": state, "best_score": self._best_score, "seconds": seconds}
            details = self._details() | {"training": training}
            save_checkpoint(self._folder.latest, self.model.agent().checkpoint(), details)

    def _details(self) -> dict[str, Any]:
        return {"steps": self._steps, "config": self.model.config.model_dump()}
