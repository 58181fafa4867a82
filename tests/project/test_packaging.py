import os
import subprocess
import sys
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from dice_training.config import shipped_configs
from helpers import ROOT

QUICK_COMPILING = {"NUMBA_OPT": "0"}  # for a run that starts with an empty cache


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_loads_no_torch_and_compiles_nothing(tmp_path):
    script = """
import sys
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    import dice_envs, dice_training
    dice_envs.bluffers.env(), dice_envs.dwarven.env()
print("torch" in sys.modules, len(compiled.buffer))
"""
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert python("-c", script, env=empty_cache) == "False 0\n"


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The wheel, built from the source distribution and unpacked outside the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    python("-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


@pytest.mark.slow
def test_the_wheel_holds_all_that_is_not_python(unpacked):
    source = ROOT / "training" / "dice_training"
    wanted = [path for path in source.rglob("*.*") if "__pycache__" not in path.parts]
    assert all((unpacked / "dice_training" / path.relative_to(source)).exists() for path in wanted)
    assert {path.stem for path in unpacked.glob("dice_training/configs/**/*.yaml")} >= set(
        shipped_configs()
    )
    assert (unpacked / "dice_envs" / "py.typed").exists()
    assert (unpacked / "dice_training" / "__init__.pyi").exists()  # lazy_loader reads it on import
    assert sum(path.stat().st_size for path in unpacked.glob("dice_training/weights/*")) < 15e6


@pytest.mark.slow
def test_the_wheel_trains_and_evaluates(unpacked, tmp_path):
    script = f"""
import dice_envs, dice_training
from dice_training.cli import main
assert all(module.__file__.startswith({str(unpacked)!r}) for module in (dice_envs, dice_training))
assert main("train bluffers_quick --set total_steps=1 evaluation.games=2".split()) == 0
assert main("eval runs/bluffers_quick --against pretrained --games 10".split()) == 0
"""
    environment = os.environ | {"PYTHONPATH": str(unpacked)}
    out = python("-c", script, cwd=tmp_path, env=environment)
    assert "pretrained" in out


@pytest.mark.slow
def test_both_games_run_where_nothing_can_be_written(unpacked, tmp_path):
    script = """
import dice_envs
for game in dice_envs.GAMES.values():
    env = game.env()
    env.reset()
    env.step(env.action_masks().argmax())
"""
    # Root may write to any folder, but not below a file.
    (tmp_path / "file").touch()
    homes = dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "file" / "home")
    )
    before = set(unpacked.rglob("*"))
    environment = os.environ | QUICK_COMPILING | homes | {"PYTHONPATH": str(unpacked)}
    python("-B", "-c", script, cwd=tmp_path, env=environment)
    assert set(unpacked.rglob("*")) == before


def needed_by(distribution, extras=()):
    """The installed distributions that pip would install for it, at every depth."""
    for needed in map(Requirement, distribution.requires or ()):
        if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in ("", *extras)):
            is_itself = needed.name == distribution.name
            other = distribution if is_itself else metadata.distribution(needed.name)
            yield from [other] * (not is_itself)
            yield from needed_by(other, needed.extras)


@pytest.mark.slow
def test_the_agents_extra_seats_the_shipped_agents_without_torch(unpacked, tmp_path):
    (libraries := tmp_path / "libraries").mkdir()
    (wheel,) = metadata.distributions(path=[str(unpacked)])
    tops = {
        file.parts[0]: each.locate_file(file.parts[0])
        for each in {each.name: each for each in needed_by(wheel, ["agents"])}.values()
        for file in each.files
    }
    for name in tops.keys() - {"..", "__pycache__"}:
        (libraries / name).symlink_to(tops[name])
    script = """
import importlib.util, gymnasium, dice_envs, dice_training
assert importlib.util.find_spec("torch") is None
for name in dice_training._IN_AGENTS_EXTRA:
    getattr(dice_training, name)
env = gymnasium.make("dice_envs/BluffersDice-v0", opponents="pretrained")
(_, info), ended = env.reset(seed=0), [False]
while not any(ended):  # It always makes the highest bid, or calls if there is none.
    legal = info["action_mask"].nonzero()[0]
    _, reward, *ended, info = env.step(legal[legal < 60].max(initial=legal[0]))
print(reward, dice_training.load_agent("expert", dice_envs.dwarven.env()).name)
try:
    dice_training.train
except ImportError as error:
    print(error)
"""
    # With -S, Python sees none of this environment's own libraries.
    paths = {"PYTHONPATH": os.pathsep.join(map(str, (unpacked, libraries)))}
    out = python("-S", "-c", script, cwd=tmp_path, env=os.environ | QUICK_COMPILING | paths)
    assert out.startswith("-1.0 expert\n") and out.endswith('pip install ".[train]"\n')


def test_without_the_agents_extra_loading_an_agent_says_what_to_install():
    script = """
import sys, dice_training
sys.modules["safetensors"] = None
try:
    dice_training.load_agent
except ImportError as error:
    print(error)
"""
    assert python("-c", script).endswith('pip install ".[agents]"\n')


def test_without_the_train_extra_the_command_says_what_to_install():
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "yaml", "pydantic", "tqdm", "safetensors"]))
from dice_training.cli import main
sys.stderr = sys.stdout
print(main(["eval", "greedy"]))
"""
    assert python("-c", script).endswith('pip install ".[train]"\n2\n')
