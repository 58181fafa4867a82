import os
import subprocess
import sys
import zipfile

import pytest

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


def test_without_the_train_extra_the_command_says_what_to_install():
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "yaml", "pydantic", "tqdm", "safetensors"]))
from dice_training.cli import main
sys.stderr = sys.stdout
print(main(["eval", "greedy"]))
"""
    assert python("-c", script).endswith('pip install ".[train]"\n2\n')
