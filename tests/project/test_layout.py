"""What import-linter's layers do not see."""

import graphlib
import re

import grimp

from helpers import ROOT


def test_no_import_closes_a_cycle_even_inside_a_function():
    graph = grimp.build_graph("dice_envs", "dice_training", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_shared_training_code_names_no_game():
    source = ROOT / "training" / "dice_training"
    naming = [
        path.relative_to(source).as_posix()
        for path in sorted(source.rglob("*"))
        if path.suffix in (".py", ".js", ".html", ".css")
        and path.relative_to(source).parts[0] not in ("games", "bench")
        and re.search("bluffer|dwarven", path.read_text(encoding="utf-8"), re.IGNORECASE)
    ]
    assert naming == ["migrations.py"]
