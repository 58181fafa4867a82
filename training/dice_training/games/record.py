"""What training, reports, the browser and `expert` know of one game. All of it is optional."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dice_envs.agents import Agent
from dice_envs.players import Player
from dice_training.games.results import (
    Exploitability,
    Exploiter,
    Progress,
    Solution,
)

Sections = Mapping[str, Mapping[str, Any]]

# The share of the rivals' bids that the coach takes as random. They need not play as it does, and
# with a small share it would be nearly sure of a rare hand after every unusual bid.
COACH_TREMBLE = 0.25
NEWEST_VERSION = 3
PRETRAINED = {"pretrained": NEWEST_VERSION} | {
    f"pretrained-v{n}": n for n in range(NEWEST_VERSION + 1)
}


@dataclass(frozen=True)
class BestResponseSearch:
    """A game's own way to find a best response, for the methods "bound" and "exact".

    Attributes:
        applies: Whether it can search this game under its options.
        run: Takes the game, the agent, the seconds, the method and a progress callback.
        exact_measures: For a game, what else a report plots for each checkpoint, by title.
        is_small: Whether the method "auto" leaves this game to it alone.
        check: Raises `ValueError` with the reason, for a game that it does not apply to.
    """

    applies: Callable[[Any], bool]
    run: Callable[[Any, Agent, float, str, Progress], Exploitability]
    exact_measures: Callable[[Any], Mapping[str, Callable[[Agent], float]]] = lambda game: {}
    is_small: Callable[[Any], bool] = lambda game: True
    check: Callable[[Any], object] = lambda game: None


@dataclass(frozen=True)
class BrowserTable:
    """How a game appears in the browser.

    Attributes:
        script: The JavaScript module that draws it. Without one, the page shows the game's text
            and a button for each move. A .css file of the same name beside it is loaded too.
        blurb: One line for the lobby.
        emblem: The names of some of our drawings, for the lobby.
        menus: The values that the lobby offers for each option.
        labels: What the lobby calls each option.
        hints: What each option means: one line, or one for each of its values.
        agent_notes: How each agent plays, in one line. A bot without one shows its docstring.
        options: Those that the browser's and the terminal's tables have unless told otherwise.
        rollout_agent: The agent that plays on when the coach estimates win chances, if other agents
            would take too long. By default, the coach itself.
    """

    script: Path | None = None
    blurb: str = ""
    emblem: Sequence[object] = ("cup",)
    menus: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    hints: Mapping[str, str | Mapping[Any, str]] = field(default_factory=dict)
    agent_notes: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    rollout_agent: str | None = None


@dataclass(frozen=True)
class GameRecord:
    """What the tools offer for one game, beyond what every game gets.

    Attributes:
        config_defaults: Config sections, with the values that suit this game. It may be a function
            that gives them for a game under its options.
        has_rounds: Whether the dense reward pays only when a round ends, as `by_round` needs.
        varied_bot: The bot whose moves bring a distilled copy into unusual positions.
        pretrained_tables: The numbers of players that `pretrained-v0` has a network for.
        expert: Makes `expert` from the game and a function that loads `pretrained`.
        solve: Takes the game, the target, the seconds and a progress callback.
        load_strategy: Makes an agent from a stored strategy's content and a name.
        best_response: The search behind `exploitability`.
        policy_plots: Takes the game, an agent and a seed. Gives figures with their captions. A
            figure's label names the CSV file of its data.
        table: Its part of the browser.
        reveals: Whether a move between two views ended in an event that people want to look at.
        chance_right: That a move's claim is true, by the mover's view alone. It takes the game,
            that view and the move's name, or None for the claim that stands.
        exploiters: Takes the game and an agent. Gives the game's own ways to beat that agent.
        read_hands: For the coach: what the rivals likely hold. Takes the game, a view and the
            rivals' policy, and gives a dict that JSON can hold.
        ends_round: Takes the game and actions. Says which end a round, if some may pay nothing.
        players: Shipped players, by name. Each is made from the game and a function that loads
            another shipped agent by its name.
        pretrained_v1: By number of players, the name of the shipped file that is `pretrained-v1`.
            At any other table, that name means `pretrained-v0`.
        start_at_random: For `selfplay.uneven_starts`, in a game that lacks that option. Takes an
            engine and the rows of games that have just started, and moves them to random positions.
        find_stalled_games: For `selfplay.max_idle_turns`. Is called after each step with the
            engine, two numbers of its own for each game (-1 in a new one), and that limit. Says
            which games have stalled.
        pretrained_v2: The same as `pretrained_v1`, for `pretrained-v2`.
        expert_versions: For a game, the versions of `pretrained` that `expert` builds on. If there
            are several, it gets the mean of their policies.
        sample_outcomes: For `action_values`, in place of playing whole games. Takes the `Rollouts`
            of a position, and gives the mover's chance to win as `[legal action, sample]`. A single
            sample is taken as exact.
        held_out: The opponents of its suites, by name. Each is called with the game.
        suites: The folder of its suites' YAML files.
        counted_search: Takes the game and an agent. Gives the game's own way to beat that agent in
            a fixed number of games, where `exploiters` go by the time.
        pretrained_v3: The same as `pretrained_v1`, for `pretrained-v3`. A game without it has no
            agent of that name.
        network_defaults: For a game, config sections that name its own kind of network. They lie
            over `config_defaults` in a run that trains that kind without `init_from`.
        stand_ins: Takes the game and a mixture or a player. Gives agents that play just as it
            does, either one for all seats or one for each, or else none.
        expert_file: For a game, the shipped file of a network that joins those of
            `expert_versions` from version 3 on, or None.
    """

    config_defaults: Sections | Callable[[Any], Sections] = field(default_factory=dict)
    has_rounds: bool = False
    varied_bot: str = "random"
    pretrained_tables: Sequence[int] = ()
    expert: Callable[[Any, Callable[[], Any]], Agent] | None = None
    solve: Callable[[Any, float, float, Progress], Solution] | None = None
    load_strategy: Callable[[Mapping[str, Any], str], Agent] | None = None
    best_response: BestResponseSearch | None = None
    policy_plots: Callable[[Any, Agent, int], Sequence[tuple[Any, str]]] = lambda *_: []
    table: BrowserTable = BrowserTable()
    reveals: Callable[[Any, str, Any], bool] = lambda *_: False
    chance_right: Callable[[Any, Any, str | None], float | None] = lambda *_: None
    exploiters: Callable[[Any, Agent], Sequence[Exploiter]] | None = None
    read_hands: Callable[[Any, Any, Agent], Any] = lambda *_: None
    ends_round: Callable[[Any, Any], Any] = lambda game, actions: False
    players: Mapping[str, Callable[[Any, Callable[[str], Agent]], Player]] = field(
        default_factory=dict
    )
    pretrained_v1: Mapping[int, str] = field(default_factory=dict)
    start_at_random: Callable[[Any, Any], None] | None = None
    find_stalled_games: Callable[[Any, Any, int], Any] | None = None
    pretrained_v2: Mapping[int, str] = field(default_factory=dict)
    expert_versions: Callable[[Any], Sequence[int]] = lambda game: (NEWEST_VERSION,)
    sample_outcomes: Callable[[Any], Any] | None = None
    held_out: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    suites: Path | None = None
    counted_search: Callable[[Any, Agent], Exploiter] | None = None
    pretrained_v3: Mapping[int, str] = field(default_factory=dict)
    network_defaults: Callable[[Any], Sections] = lambda game: {}
    stand_ins: Callable[[Any, Any], Sequence[Agent]] = lambda game, entrant: ()
    expert_file: Callable[[Any], str | None] = lambda game: None
