"""Every public name is documented, and the API page is what its docstrings say."""

import dataclasses
import inspect
import runpy
import typing
from types import SimpleNamespace

import pytest

from helpers import ROOT

api = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts" / "write_api.py")))
PUBLIC = {f"{module}.{name}": value for module, name, value in api.public_names()}
DOCUMENTED = [name for name in PUBLIC if name.rpartition(".")[2] not in api.CONSTANTS]


def test_the_page_is_current():
    current = api.PAGE.read_text(encoding="utf-8") == api.page()
    assert current, "run python scripts/write_api.py"


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_docstring_gives_all_the_parameters(name):
    """A function's one parameter may go without saying."""
    value = PUBLIC[name]
    assert value.__doc__
    parts = api.sections(inspect.getdoc(value))
    listed = {
        heading: [entry.lstrip("*") for entry, _ in api.entries(parts.get(heading, ""))]
        for heading in ("Args", "Attributes")
    }
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        assert listed["Attributes"] == list(inspect.signature(value).parameters)
    elif inspect.isroutine(value):
        signature = inspect.signature(value)
        names = list(signature.parameters)
        assert listed["Args"] == names or (len(names) == 1 and not listed["Args"])
        assert "Returns" not in parts or signature.return_annotation is not None
    elif "__init__" in vars(value) and typing.Protocol not in value.__bases__:
        assert listed["Args"] == list(inspect.signature(value).parameters)


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isroutine(PUBLIC[name])])
def test_our_types_that_a_function_returns_are_public(name):
    result = inspect.signature(PUBLIC[name]).return_annotation
    kinds = [kind for kind in (result, *typing.get_args(result)) if inspect.isclass(kind)]
    assert all(kind in PUBLIC.values() for kind in kinds if kind.__module__.startswith("dice_"))
