"""Judge the shipped agents, and print the tables in docs/results.md.

Usage: python scripts/measure_agents.py FOLDER [sizes] [rules] [exploiters] [expert] [dwarven]
"""

from functools import partial
from pathlib import Path
from typing import Any

from measuring import GAMES, PERUDO, Measurement, Task, file_name, percent

from dice_envs import make_game
from dice_training import exploitability, play_match
from dice_training.bench.learning import JUDGING_SEED

BOTS = {
    "bluffers": ("probabilistic", "bluffer", "bayesian"),
    "dwarven": ("greedy", "raider", "expectimax"),
}
SIZES = {2: GAMES, 3: GAMES, 4: GAMES, 6: GAMES, 10: 2000, 16: 1600}  # with their games
RULES: dict[str, dict[str, Any]] = {
    **{
        f"`aces: {aces}`": {"aces": aces}
        for aces in ("wild_high", "wild_no_bid", "plain", "perudo")
    },
    **{f"`raise_rule: {rule}`": {"raise_rule": rule} for rule in ("monotone", "face_first")},
    "Perudo": PERUDO,
}
EXPLOITER_SECONDS = 180
DWARVEN_GAMES = 1680  # which every size of table divides
UNMET_BAGS = (
    {"black": 20, "blue": 4, "red": 2, "purple": 1, "green": 1},
    {"black": 10, "blue": 10, "red": 10, "purple": 5, "green": 5},
    {"black": 80, "blue": 20, "green": 6},
)


def _wins(agent: str, name: str, options: Any, bot: str, games: int, folder: Path) -> list[float]:
    match = play_match(make_game(name, **options), agent, bot, games, JUDGING_SEED)
    return [match.win_rate, *match.interval]


def _exploited(agent: str, options: Any, folder: Path) -> list[float]:
    game = make_game("bluffers", **options)
    found = exploitability(game, agent, EXPLOITER_SECONDS, method="search", seed=JUDGING_SEED)
    return [found.best_response_win_rate, *found.details["interval"], found.details["games"]]


class Agents(Measurement):
    parts = ("sizes", "rules", "exploiters", "expert", "dwarven")

    def sizes(self) -> None:
        for players, games in SIZES.items():
            for memory in (True, False):
                options = {"num_players": players, "memory": memory}
                cells = self._against_bots("pretrained", "bluffers", options, games)
                print(
                    f"| {players} | {100 / players:.1f} | {'on' if memory else 'off'} | {cells} |"
                )

    def rules(self) -> None:
        for label, rules in RULES.items():
            for players in (2, 4):
                options = {"num_players": players, "memory": True, **rules}
                cells = self._against_bots("pretrained", "bluffers", options, GAMES)
                print(f"| {label} | {players} | {cells} |")

    def exploiters(self) -> None:
        tables = [{"num_players": n, "memory": memory} for n in (2, 4) for memory in (True, False)]
        self._exploit("pretrained", tables)

    def expert(self) -> None:
        self._exploit("expert", [{"num_players": n} for n in (3, 4, 6)])

    def _exploit(self, agent: str, tables: list[dict[str, Any]]) -> None:
        cases = [(agent, options) for options in tables]
        found = self.run((file_name(case), partial(_exploited, *case)) for case in cases)
        for options, result in zip(tables, found, strict=True):
            print(f"| `{agent}` | {options} | {percent(*result)} | {result[3]:,} |")

    def dwarven(self) -> None:
        tables: list[dict[str, Any]] = [{"num_players": players} for players in range(2, 9)]
        for options in [*tables, *({"bag": bag} for bag in UNMET_BAGS)]:
            cells = self._against_bots("pretrained", "dwarven", options, DWARVEN_GAMES)
            if "bag" not in options:  # the earlier version plays no other bag
                case = "pretrained", "dwarven", options, "pretrained-v2", GAMES
                cells += f" | {percent(*self.run([(file_name(case), partial(_wins, *case))])[0])}"
            print(f"| {options} | {cells} |")

    def _against_bots(self, agent: str, name: str, options: Any, games: int) -> str:
        cases = [(agent, name, options, bot, games) for bot in BOTS[name]]
        tasks: list[Task] = [(file_name(case), partial(_wins, *case)) for case in cases]
        return " | ".join(percent(*result) for result in self.run(tasks))


if __name__ == "__main__":
    Agents.main()
