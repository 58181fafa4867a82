"""All that exists so that the data which earlier releases stored still opens."""

import importlib
import sys
from collections.abc import Mapping
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Pickles name their classes by module. Each old module is listed with the one that has them now.
MOVED = {
    "rendering": "rendering.renderer",
    "text": "text.interface",
    "aec": "adapters.aec",
    "batch": "adapters.batch",
    "opposed": "adapters.opponents",
    "single_agent": "adapters.single_agent",
    "vector": "adapters.vector",
    "engine": "runtime.engine",
    "threads": "runtime.threads",
    "layout": "runtime.layout",
    "bots": "agents",
    "games": "registry",
    "bluffers.bots": "bluffers.bots.probabilistic",
    "bluffers.bayesian": "bluffers.bots.bayesian",
    "dwarven.bots": "dwarven.bots.greedy",
    "dwarven.expectimax": "dwarven.bots.expectimax",
}


class Redirects(MetaPathFinder, Loader):
    """Finds the names of each old module of `package` in its new one, on first use."""

    def __init__(
        self, package: str, moved: Mapping[str, str], renamed: Mapping[str, str] = {}
    ) -> None:
        self.moved = {f"{package}.{old}": f"{package}.{new}" for old, new in moved.items()}
        self._renamed = renamed

    def install(self) -> None:
        sys.meta_path.append(self)
        for name in self.moved.keys() & sys.modules.keys():  # modules that have become packages
            self.exec_module(sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_parent = any(old.startswith(f"{name}.") for old in self.moved)
        return (
            ModuleSpec(name, self, is_package=is_parent)
            if is_parent or name in self.moved
            else None
        )

    def exec_module(self, module: ModuleType) -> None:
        def find(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            home = importlib.import_module(self.moved[module.__name__])
            return getattr(home, self._renamed.get(name, name))

        if module.__name__ in self.moved:
            vars(module)["__getattr__"] = find
