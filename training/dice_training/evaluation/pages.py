"""What the pages of reports, comparisons and scores share. A page needs no other file."""

import base64
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from dice_training.evaluation import wording
from dice_training.evaluation.wording import LONGEST_WORD, parts_of, printable
from dice_training.figures import COLUMN_WIDTH, Panel, figure_of, to_svg


def render(template: str, /, **values: Any) -> str:
    """The body of a page, which a notebook can show too. `template` is a path in the package."""
    return _environment().get_template(template).render(values)


def as_page(title: str, body: str, maker: str) -> str:
    """`maker` is the command, whose name tells that a later page may replace this one."""
    return render("evaluation/page.html", title=title, body=Markup(body), maker=maker)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(image=_image, points=_points, wrapped=_wrapped)
    environment.globals["words"] = wording
    return environment


def _image(chart: Figure | Panel, description: str = "") -> Markup:
    """Its description is by default its title. The page's style reads its width."""
    figure = figure_of(chart) if isinstance(chart, Panel) else chart
    source = f"data:image/svg+xml;base64,{base64.b64encode(to_svg(figure)).decode()}"
    description = description or " ".join(figure.axes[0].get_title("left").split())
    inches = figure.get_figwidth()
    tag = Markup('<img src="{}" alt="{}" class="{}" style="--inches: {:g}">')
    return tag.format(source, description, "broad" * bool(inches > COLUMN_WIDTH), inches)


def _points(rate: float) -> str:
    """In percent. Halves round to even, so that two rates that sum to 1 still sum to 100."""
    return f"{round(round(1000 * rate, 6)) / 10:.1f}"


def _wrapped(text: object) -> Markup:
    """A long name may break between its parts. In a heading, it does so only if it must."""
    return Markup(" ").join(
        Markup('<span class="long-word">{}</span>').format(Markup("<wbr>").join(parts_of(word)))
        if len(word) > LONGEST_WORD
        else word
        for word in printable(str(text)).split(" ")
    )
