"""The result of `score`, as tables, a figure, a page or CSV."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dice_training.document import Document, Maker, Table
from dice_training.scores.results import AgentScore, ScenarioResult, ScoreDifference
from dice_training.wording import percent, percent_range, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from dice_training.figures import Panel

SCALE = "A score is 0 at an even share of the wins, and 1 for winning every game."
FIRST_COLUMNS = ["suite", "standard", "agent", "scenario"]
MAKER = Maker("dice score", FIRST_COLUMNS, ['{\n  "suite": {'])
ENDINGS = (".html", "-figure.pdf", "-data.csv", "-data.json")  # of a page, and the files beside it


@dataclass(frozen=True)
class Scores:
    """Agents' results on one suite. A notebook shows its tables and its figure.

    Attributes:
        suite: Its `name`, its `scenarios`, whether it was played as it ships (`standard`), and if
            not, why (`departures`).
        provenance: The versions of the package and the game, and just which agents played.
        agents: In the order that they were given.
        differences: For each pair of agents that have a score.
        baselines: What the best bot and `pretrained` score on the suite as it ships. Each has the
            `agent`, `score`, `interval` and `exploiter` of an `AgentScore`.
    """

    suite: dict[str, Any]
    provenance: dict[str, Any]
    agents: list[AgentScore]
    differences: list[ScoreDifference]
    baselines: Sequence[dict[str, Any]] = ()

    def summary(self) -> dict[str, Any]:
        """Everything, as values that JSON can hold."""
        return asdict(self)

    def rows(self) -> list[dict[str, Any]]:
        """For each agent, a row with its overall score, and then one for each scenario."""
        rows = []
        for agent in self.agents:
            first = [self.suite["name"], self.suite["standard"], agent.agent, "overall"]
            about, exploiter = dict(zip(FIRST_COLUMNS, first, strict=True)), agent.exploiter or {}
            rows.append(
                about
                | _with_ends("score", agent.score, agent.interval)
                | _with_ends("exploiter", exploiter.get("win_rate"), exploiter.get("interval"))
                | {"seeds": len(agent.runs) or None}
            )
            rows += [
                about
                | {"scenario": each.name, "score": each.score, "games": each.games}
                | _with_ends("win_rate", each.win_rate, each.interval)
                | {"unfinished": each.unfinished, "trained_against": " ".join(each.trained_against)}
                | {"trained_elsewhere": each.trained_elsewhere, "skipped": each.skipped}
                for each in agent.scenarios
            ]
        return rows

    def title(self) -> str:
        """The suite's name, and a warning if the scores cannot be set beside published ones."""
        description = f": {self.suite['description']}" * bool(self.suite["description"])
        return self.suite["name"] + description + " (not standard)" * (not self.suite["standard"])

    def tables(self) -> tuple[Table, Table]:
        """The scores and the scenarios' win rates, each as a header and rows of text."""
        has_seeds = any(agent.runs for agent in self.agents)
        header = ["agent", *["seeds"] * has_seeds, "score", "95% interval", "exploiter wins"]
        scores = [
            [agent.agent, *[str(len(agent.runs) or "-")] * has_seeds, *_score_cells(agent)]
            for agent in (*self.agents, *self._baselines())
        ]
        rates = [
            [scenario["name"], f"{scenario['games']:,}"]
            + [_rate_cell(agent.scenarios[at]) for agent in self.agents]
            for at, scenario in enumerate(self.suite["scenarios"])
        ]
        return Table(header, scores), Table(
            ["scenario", "games", *(e.agent for e in self.agents)], rates
        )

    def notes(self) -> Iterator[str]:
        """Sentences that explain the tables, and then each pair's verdict."""
        yield SCALE
        yield from self._departures()
        yield from self._remarks()
        yield from (each.verdict for each in self.differences)

    def figure(self) -> "Figure":
        """Each agent's score: with its interval, by scenario, and against its exploiter's wins."""
        from dice_training.figures import figure_of

        return figure_of(*self._panels())

    def save(self, page: str | os.PathLike[str]) -> None:
        """Write NAME.html, and beside it NAME-figure.pdf, NAME-data.csv and NAME-data.json."""
        self._document().save(dict.fromkeys(check_page(Path(page)), self.rows()))

    def _baselines(self, label: str = "baseline: ") -> list[AgentScore]:
        """Without those that were just played."""
        played = {(each.agent, round(each.score or 0, 4)) for each in self.agents}
        others = (each for each in self.baselines if (each["agent"], each["score"]) not in played)
        return [AgentScore(scenarios=[], **e | {"agent": label + e["agent"]}) for e in others]

    def _departures(self) -> Iterator[str]:
        if reasons := self.suite.get("departures"):  # which a pickle of release 0.2.0 lacks
            yield f"These scores are not standard: {'; '.join(reasons)}."

    def _remarks(self) -> Iterator[str]:
        results = [each for agent in self.agents for each in agent.scenarios]
        if any(each.trained_against for each in results):
            yield "* The agent trained against an opponent in this scenario."
        if any(each.trained_elsewhere for each in results):
            yield "^ The network was trained for another table."
        for origin in self.provenance["agents"]:
            if options := [f"{k}={v}" for k, v in origin["observation_options"].items()]:
                yield f"{origin['name']} played with {', '.join(options)}."
        for agent in self.agents:
            if unfinished := sum(each.unfinished for each in agent.scenarios):
                yield f"{unfinished:,} of the games of {agent.agent} had no winner."
            if skipped := [each for each in agent.scenarios if each.skipped]:
                yield (
                    f"{agent.agent} has no score, since it cannot play {len(skipped)} of the "
                    f"scenarios. In {skipped[0].name!r}: {skipped[0].skipped}"
                )

    def _panels(self) -> list["Panel"]:
        from dice_training.scores.figure import score_panels, trade_off_panels

        even = 1 / self.suite["exploiter"]["options"]["num_players"]
        return [
            *score_panels(self.agents, self.suite["name"], self.suite["standard"]),
            *trade_off_panels(self.agents, self._baselines(""), even),
        ]

    def __str__(self) -> str:
        notes = "\n".join(map(printable, self.notes()))
        return "\n\n".join([printable(self.title()), *map(str, self.tables()), notes])

    def _repr_html_(self) -> str:
        return self._document().body()

    def _document(self) -> Document:
        values = {
            "scores": self,
            "baselines": self._baselines(),
            "notes": [*self._remarks()],
            "lead": " ".join([SCALE, *self._departures()]),
            "panels": self._panels(),
        }
        template = "scores/scores.html"
        return Document(MAKER, self.title(), template, values, self.figure, self.summary())


def check_page(page: Path) -> list[Path]:
    """The files of a page. Raises unless each is new, or is an earlier one of its kind."""
    if page.suffix != ".html":
        raise ValueError(f"the page's name must end in .html, unlike {page}")
    MAKER.check(files := [page.with_name(page.stem + ending) for ending in ENDINGS])
    return files


def _with_ends(key: str, value: float | None, interval: Any) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {key: value, f"{key}_low": low, f"{key}_high": high}


def _score_cells(agent: AgentScore) -> list[str]:
    found = agent.exploiter
    doubt = found and (percent_range(found["interval"]) if found["games"] else "exact")
    exploiter = found and f"{percent(found['win_rate'])} ({doubt})"
    if agent.score is None or agent.interval is None:
        return ["-", "-", exploiter or "-"]
    return [f"{agent.score:.3f}", "{:.3f} to {:.3f}".format(*agent.interval), exploiter or "-"]


def _rate_cell(result: ScenarioResult) -> str:
    if result.interval is None:
        return "-"
    marks = "*" * bool(result.trained_against) + "^" * result.trained_elsewhere
    return f"{marks}{percent(result.win_rate)} ({percent_range(result.interval)})"
