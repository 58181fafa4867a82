"""The page of a `Comparison`, which imports this module, and so is typed as `Any` here."""

from typing import Any

from dice_envs.registry import is_registered, registered_game
from dice_training.evaluation.charts import EVEN_SHARE
from dice_training.evaluation.pages import as_page, render
from dice_training.experiments.curves import curve_panels, line_styles
from dice_training.experiments.groups import (
    is_rate,
    metric_title,
    number_format,
    player_counts,
)
from dice_training.experiments.plan import shown
from dice_training.runs.claim import flat_keys


def comparison_page(comparison: Any, maker: str) -> str:
    return as_page(_title(comparison), comparison_body(comparison, in_full=True), maker)


def comparison_body(comparison: Any, in_full: bool) -> str:
    """A notebook goes without the title, each seed's values and the settings."""
    groups, metrics = comparison.groups, comparison.metrics
    settings = {key: shown(value) for key, value in (comparison.shared_settings or {}).items()}
    usual = {key: settings.pop(key) for key in groups[0].settings if key in settings}
    options = {key: settings.pop(key) for key in [*settings] if key.startswith("env.")}
    game, defaults = _known_game(comparison.game)
    counts = player_counts(groups, comparison.shared_settings)
    return render(
        "experiments/comparison.html",
        in_full=in_full,
        title=_title(comparison),
        game=game,
        game_id=comparison.game,
        player_counts=counts,
        changed_options=[
            f"{key.removeprefix('env.')}={value}"
            for key, value in options.items()
            if key != "env.num_players" and value != shown(defaults.get(key))
        ],
        groups=groups,
        metrics=[
            {
                "key": metric,
                "title": metric_title(metric, groups),
                "is_rate": is_rate(metric, groups),
                "number": number_format(metric, groups),
                "gaps": {d.other: d for d in comparison.differences if d.metric == metric},
            }
            for metric in metrics
        ],
        differences=comparison.differences,
        panels=curve_panels(metrics, groups, counts),
        styles=line_styles(len(groups)),
        even_style=EVEN_SHARE,
        options=options,
        usual=usual,
        settings=settings,
        left_out=comparison.left_out,
    )


def _title(comparison: Any) -> str:
    game, _ = _known_game(comparison.game)
    varied = [*comparison.groups[0].settings]
    if not varied:
        return f"Training on {game}"
    if len(varied) <= 2:
        return f"The effect of {' and '.join(varied)} in {game}"
    return f"{len(comparison.groups)} training configs for {game}"


def _known_game(game_id: str) -> tuple[str, dict[str, Any]]:
    """Its title and its default options. A comparison never imports a game of the user's own."""
    if not is_registered(game_id):
        return game_id.rpartition("-v")[0], {}
    game = registered_game(game_id)()
    return game.title, flat_keys({"env": game.option_values()})
