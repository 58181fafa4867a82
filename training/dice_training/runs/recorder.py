"""What a run keeps of its algorithm's work: the evaluations, the log and the checkpoints."""

import re
import sys
import time
import warnings
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

import numpy as np
from stable_baselines3.common.logger import Logger
from tqdm import tqdm

from dice_training.config import Config
from dice_training.evaluation.charts import save_learning_curve
from dice_training.evaluation.exploitability import exploitability, timed_method
from dice_training.evaluation.matches import MatchResult, play_match
from dice_training.games.registry import record_of
from dice_training.networks.agent import LearnedAgent
from dice_training.runs.algorithm import Algorithm, CheckedAlgorithm
from dice_training.runs.logs import not_fatal, open_logger
from dice_training.selfplay.distributed import ProcessGroup, alone
from dice_training.selfplay.learner import record_logs
from dice_training.selfplay.user_state import describe_lost
from dice_training.storage.checkpoints import save_checkpoint
from dice_training.storage.progress import STEPS
from dice_training.storage.run_folder import RunFolder, evaluation_in
from dice_training.wording import percent, percent_range

# The evaluations' seeds count up from the first. `dice eval` is never given seeds so large.
EVALUATION_SEEDS, STANDINGS_SEED = 2**64, 2**65
LOGGED_BAR_SECONDS = 60  # between updates of a bar that goes to a file, which keeps every one
MOST_UNFINISHED = 0.05  # of a match's games, before that is worth a remark


class Recorder:
    """Every process of a group has one, and calls its methods in step. Only the first writes.

    `resumed` has the `steps`, `seconds` and `best_score` of a run that goes on.
    """

    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        group: ProcessGroup,
        judges: dict[str, Any],
        resumed: Mapping[str, Any] | None,
        show_progress: bool,
    ) -> None:
        self.config, self.folder, self.group, self._judges = config, folder, group, judges
        self._leads = group.rank == 0
        resumed = resumed or {"steps": 0, "seconds": 0.0, "best_score": -1.0}
        self.steps = self._first_step = self._before = int(resumed["steps"])
        self._best_score, self._earlier_seconds = resumed["best_score"], resumed["seconds"]
        self.logger = open_logger(folder, self.steps) if self._leads else Logger(None, [])
        self._share(folder.last_evaluation(self.steps) if self._leads else {})
        self.started_at = self.saved_at = time.monotonic()
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        interval = 0.5 if is_watched else LOGGED_BAR_SECONDS
        self._bar = tqdm(
            total=config.total_steps,
            initial=self.steps,
            unit=" steps",
            unit_scale=True,
            mininterval=interval,
            miniters=1,  # or tqdm's own thread would draw it every ten seconds
            smoothing=0.05,
            disable=not (show_progress and self._leads),
        )

    def add(self, decisions: int, logs: Mapping[str, Any]) -> None:
        self._before, self.steps = self.steps, self.steps + decisions
        self._bar.update(min(self.steps, self.config.total_steps) - self._bar.n)
        record_logs(self.logger, logs)

    def passed(self, interval: float) -> bool:
        """Whether the latest update reached a multiple of this many steps."""
        return self.steps // interval > self._before // interval

    def evaluate(self, algorithm: Any) -> None:
        """The processes share the matches."""
        agent, games, group = algorithm.agent(), self.config.evaluation.games, self.group
        own = {
            name: play_match(agent.game, agent, judge, games, EVALUATION_SEEDS + self.steps)
            for name, judge in [*self._judges.items()][group.rank :: group.size]
        }
        results = ChainMap(*group.all_gather(own))
        if self._leads:
            self._record({name: results[name] for name in self._judges}, agent, algorithm)
        self._share(evaluation_in({**self.logger.name_to_value, STEPS: self.steps}))

    def log(self) -> None:
        """Write a row with all that has been recorded since the last."""
        elapsed = time.monotonic() - self.started_at
        self.logger.record(STEPS, self.steps, exclude="tensorboard")
        self.logger.record("time/time_elapsed", self._earlier_seconds + elapsed)
        self.logger.record("time/fps", int((self.steps - self._first_step) / elapsed))
        self.logger.dump(self.steps)

    def save(self, algorithm: Algorithm) -> None:
        self.saved_at, state = time.monotonic(), algorithm.state_dict()
        if self._leads:
            if lost := "attributes" in state and state["attributes"][0]["lost"]:
                warnings.warn(f"this run will not resume: {describe_lost(lost)}", stacklevel=1)
            seconds = self._earlier_seconds + self.saved_at - self.started_at
            training = {"model": state, "best_score": self._best_score, "seconds": seconds}
            details = self._details() | {"training": training}
            save_checkpoint(self.folder.latest, algorithm.agent().checkpoint(), details)

    def draw_curve(self) -> None:
        if self._leads:
            with not_fatal("the learning curve is not drawn"):
                save_learning_curve(self.folder, self.config.make_game())

    def close(self) -> None:
        self._bar.close()
        self.logger.close()

    def _share(self, evaluation: dict[str, float]) -> None:
        self.evaluation: dict[str, float] = self.group.all_gather(evaluation)[0]  # the latest

    def _record(self, results: dict[str, MatchResult], agent: LearnedAgent, algorithm: Any) -> None:
        settings, rates = self.config.evaluation, {n: r.win_rate for n, r in results.items()}
        for name, result in results.items():
            self.logger.record(f"eval/{name}", result.win_rate)
            self.logger.record(f"eval_low/{name}", result.interval[0])
            self.logger.record(f"eval_high/{name}", result.interval[1])
        self._bar.set_postfix_str(
            ", ".join(f"{name} {percent(rate)}" for name, rate in rates.items())
        )
        save_checkpoint(self.folder.snapshot(self.steps), agent.checkpoint(), self._details())
        score = float(np.mean(list(rates.values()) or 0))
        if settings.exploitability:
            if not isinstance(algorithm, CheckedAlgorithm):  # Our PPO's agent is a mean of weights.
                self._exploit("last", algorithm.agent(average=False))
            gain = self._exploit("average", agent)
            score = -gain if settings.best_by == "exploitability" else score
        if score >= self._best_score:
            self._best_score = score
            save_checkpoint(self.folder.best, agent.checkpoint(), self._details())

    def _exploit(self, label: str, agent: LearnedAgent) -> float:
        game, search = agent.game, record_of(agent.game).best_response
        search = search if search and search.applies(game) else None
        seconds = self.config.evaluation.exploitability_seconds
        with alone():
            found = exploitability(game, agent, seconds, method=timed_method(game), seed=self.steps)
        self.logger.record(f"exploiter_wins/{label}", found.best_response_win_rate)
        self.logger.record(f"exploitability/{label}", found.exploitability)
        self.logger.record(f"exploitability_is_exact/{label}", int(found.exact))
        for title, measure in (
            search.exact_measures(game) if search and not found.exact else {}
        ).items():
            name = re.sub(r"^the |\s*\(.*\)", "", title.lower()).replace(" ", "_")
            self.logger.record(f"exploitability/{label}_{name}", measure(agent))
        return found.exploitability

    def _details(self) -> dict[str, Any]:
        return {"steps": self.steps, "config": self.config.model_dump()}


def describe_standings(agent: LearnedAgent, games: int) -> str:
    """How the agent stands against its game's bots, so that a run that failed says so."""
    game = agent.game
    even = 1 / game.num_players
    lines = [f"Against each bot, over {games:,} games, where an even share is {percent(even)}:"]
    for bot in game.bots:
        result = play_match(game, agent, bot, games, STANDINGS_SEED)
        figure = f"{percent(result.win_rate):>6} ({percent_range(result.interval)})"
        lines.append(f"  {bot:<{max(map(len, game.bots))}} {figure}, {_verdict(result, even)}")
    return "\n".join(lines)


def _verdict(result: MatchResult, even: float) -> str:
    low, high = result.interval
    place = "above" if low > even else "BELOW" if high < even else "level with"
    unfinished = result.unfinished / result.games
    remark = f"; {unfinished:.0%} of the games had no winner" * (unfinished > MOST_UNFINISHED)
    return f"{place} an even share{remark}"
