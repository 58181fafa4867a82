"""Reading YAML as people type and save it, and refusing what is ambiguous or unsafe."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 1_000_000
MAX_VALUES = 10_000  # once aliases are expanded
MAX_DEPTH = 20

_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {
    _TAG + name for name in ("map", "seq", "str", "int", "float", "bool", "null", "merge")
}
_NUMBER = re.compile(r"^[-+]?(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][-+]?\d{1,4})?$", re.ASCII)
_NOT_FINITE = re.compile(r"^[-+]?\.(inf|nan)$", re.IGNORECASE)


class _Loader(yaml.SafeLoader):
    """Numbers are decimal. YAML 1.1 would read 3e-4 as text, 010 as 8 and 1:30 as 90."""

    yaml_implicit_resolvers = {
        first: [rule for rule in rules if rule[0].removeprefix(_TAG) in ("bool", "null", "merge")]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_number(self, node: Any) -> int | float:
        if _NOT_FINITE.match(node.value):
            return float(node.value.replace(".", ""))
        if not _NUMBER.match(node.value):
            raise _refusal(node, f"{node.value!r} is not a number")
        number = Decimal(node.value.replace("_", ""))
        whole = abs(number) < 10**20 and number == number.to_integral_value()
        return int(number) if whole else float(number)


for _pattern in (_NUMBER, _NOT_FINITE):
    _Loader.add_implicit_resolver(_TAG + "float", _pattern, list("+-.0123456789"))
for _name in ("int", "float"):
    _Loader.add_constructor(_TAG + _name, _Loader.construct_number)


def read_yaml(path: Path) -> Any:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path}: the file is over 1 MB, which is too large for a config")
    return parse_yaml(data, str(path))


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_tree(root)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = ", ".join(part for part in (error.context, error.problem) if part)
        if "'\\t'" in problem:
            problem = "YAML does not allow tabs here; use spaces"
        elif "\N{NO-BREAK SPACE}" in (
            text if isinstance(text, str) else text.decode(loader.encoding or "utf-8", "replace")
        ):
            problem += "; the text has no-break spaces, which YAML does not take for spaces"
        raise ValueError(f"{source}, line {line}: {problem}") from error
    except yaml.reader.ReaderError as error:
        raise ValueError(
            f"{source}: this is not valid YAML, since position {error.position} holds something "
            "other than text; save it as UTF-8"
        ) from error
    except (yaml.YAMLError, KeyError) as error:
        raise ValueError(f"{source}: this is not valid YAML: {error}") from error
    except RecursionError as error:
        raise ValueError(f"{source}: values are nested more than {MAX_DEPTH} deep") from error


def _check_tree(root: yaml.Node) -> None:
    """Walk the document as if its aliases were expanded, before any value is built."""
    waiting, seen = [(root, 0)], 0
    while waiting:
        node, depth = waiting.pop()
        seen += 1
        if seen > MAX_VALUES:
            raise _refusal(node, f"with its aliases expanded, this has over {MAX_VALUES:,} values")
        if depth > MAX_DEPTH:
            raise _refusal(node, f"values or aliases are nested more than {MAX_DEPTH} deep")
        if node.tag not in _PLAIN_TAGS:
            tag = node.tag.replace(_TAG, "!!")
            raise _refusal(node, f"the tag {tag} is not allowed; write a plain value")
        if isinstance(node, yaml.MappingNode):
            _check_keys(node)
            waiting += [(child, depth + 1) for pair in node.value for child in pair]
        elif isinstance(node, yaml.SequenceNode):
            waiting += [(child, depth + 1) for child in node.value]


def _check_keys(mapping: yaml.MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        if key.tag not in (_TAG + "str", _TAG + "merge") or not isinstance(key.value, str):
            raise _refusal(key, "a key must be a plain name")
        if key.value in lines:
            raise _refusal(key, f"the key {key.value!r} repeats line {lines[key.value]}; keep one")
        lines[key.value] = key.start_mark.line + 1


def _refusal(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
