"""The page and the figure of a `Comparison`, which imports this module and so is `Any` here."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import cycle, islice, product
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dice_envs.registry import is_registered, registered_game
from dice_training.config.changes import flat_keys
from dice_training.evaluation.charts import (
    EVEN_SHARE,
    as_label,
    draw_curve,
    draw_even_shares,
    label_axes,
)
from dice_training.experiments.groups import (
    OTHER_LOGS,
    Group,
    is_rate,
    metric_title,
    number_format,
    player_counts,
)
from dice_training.experiments.plan import shown
from dice_training.figures import COLOURS, Panel, figure_of

DASHES = ((), (4, 1.5), (1.5, 1), (6, 1.5, 1.5, 1.5))  # the lengths of a line's dashes and gaps
LETTERS_PER_INCH = 14  # in the legend


def page_values(comparison: Any, in_full: bool) -> dict[str, Any]:
    """A notebook goes without the title, each seed's values and the settings."""
    groups, metrics = comparison.groups, comparison.metrics
    settings = {key: shown(value) for key, value in (comparison.shared_settings or {}).items()}
    usual = {key: settings.pop(key) for key in groups[0].settings if key in settings}
    options = {key: settings.pop(key) for key in [*settings] if key.startswith("env.")}
    game, defaults = _known_game(comparison.game)
    counts = player_counts(groups, comparison.shared_settings)
    return dict(  # noqa: C408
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
        has_other_logs=_has_other_logs(groups),
        settings=settings,
        left_out=comparison.left_out,
    )


def _has_other_logs(groups: Sequence[Group]) -> bool:
    return any(OTHER_LOGS in group.settings for group in groups)


def _title(comparison: Any) -> str:
    game, _ = _known_game(comparison.game)
    varied = [*comparison.groups[0].settings]
    if not varied or _has_other_logs(comparison.groups):
        return f"Training on {game}"
    if len(varied) <= 2:
        return f"The effect of {' and '.join(varied)} in {game}"
    return f"{len(comparison.groups)} training configs for {game}"


def _known_game(game_id: str) -> tuple[str, dict[str, Any]]:
    """Its title and its default options. A comparison never imports a game of the user's own."""
    if not is_registered(game_id):
        return game_id.rpartition("-v")[0] or game_id, {}
    game = registered_game(game_id)()
    return game.title, flat_keys({"env": game.option_values()})


def line_styles(count: int) -> list[dict[str, Any]]:
    styles = islice(cycle(product(DASHES, COLOURS)), count)
    return [{"color": colour, "linestyle": (0, dashes)} for dashes, colour in styles]


def curve_panels(
    metrics: Sequence[str], groups: Sequence[Group], player_counts: Collection[int]
) -> list[Panel]:
    def draw(metric: str, axes: Axes) -> None:
        for group, style in zip(groups, line_styles(len(groups)), strict=True):
            curve = group.curves.get(metric, [])
            ends = [*zip(*(at.interval for at in curve if at.interval), strict=True)]
            draw_curve(axes, [at.steps for at in curve], [at.mean for at in curve], ends, **style)
        if is_rate(metric, groups):
            draw_even_shares(axes, player_counts)
        title = metric_title(metric, groups)
        label_axes(axes, title if title == metric else title[0].upper() + title[1:])

    return [Panel(partial(draw, metric)) for metric in metrics]


def draw_curves(
    metrics: Sequence[str], groups: Sequence[Group], player_counts: Collection[int]
) -> Figure:
    """All the panels, over one legend."""
    figure = figure_of(*curve_panels(metrics, groups, player_counts))
    entries = [*zip([group.name for group in groups], line_styles(len(groups)), strict=True)]
    if player_counts and any(is_rate(metric, groups) for metric in metrics):
        entries.append(("even share", EVEN_SHARE))
    room, handle = int(LETTERS_PER_INCH * figure.get_figwidth()), 9  # in letters
    legend = figure.legend(
        [Line2D([], [], **style) for _, style in entries],
        [as_label(name, room - handle) for name, _ in entries],
        loc="outside lower center",
        ncols=max(1, room // (handle + max(len(name) for name, _ in entries))),
        frameon=False,
        fontsize=8,
        handlelength=3,
    )
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)
    return figure
