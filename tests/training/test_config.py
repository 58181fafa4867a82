import re
from types import MappingProxyType

import numpy as np
import pytest
import yaml
from omegaconf import OmegaConf

from dice_training import load_config, make_config
from dice_training.config import shipped_configs
from dice_training.config.schema import PPO, Config, Evaluation, SelfPlay
from helpers import ROOT

CLEAN = (
    "game: dwarven\nenv:\n  max_turns: 10\ntotal_steps: 5000000\nppo:\n  learning_rate: 0.0003\n"
)
EXPECTED = {
    "game": "dwarven",
    "env": {"max_turns": 10},
    "total_steps": 5_000_000,
    "ppo": {"learning_rate": 3e-4},
}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("0.0003", "3e-4").replace("5000000", "5e6").encode(),
        CLEAN.replace("0.0003", "3.0E-4").replace("5000000", "5_000_000").encode(),
        CLEAN.replace("10", "010").replace("5000000", "5000000.0").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        *(f"\ufeff{CLEAN}".encode(encoding) for encoding in ("utf-16-le", "utf-16-be")),
        f"---\n# déjà vu\n{CLEAN}selfplay:\nevaluation: {{}}\n...\n".encode(),
        CLEAN.replace("dwarven", "Dwarven").replace("10", "'10'").encode(),
        CLEAN.replace("0.0003", '"3e-4"').replace("5000000", '"5_000_000"').encode(),
        (
            CLEAN
            + "  optimizer: SOAP\n  network: by_symbol\n  net_arch: ['32', 32]\n  kernels: 'TRUE'\n"
        ).encode(),
        (CLEAN + "device: AUTO\nevaluation: {against: [Greedy, RAIDER]}\n").encode(),
        (CLEAN + "selfplay: {uneven_starts: '0.5', max_idle_turns: 8.0}\n").encode(),
        CLEAN.replace("env:", "env:\n  reward: Win\n  finish_last_turn: 'false'").encode(),
        (CLEAN + "  <<: &usual {learning_rate: 1}\n").encode(),
    ],
)
def test_configs_work_as_people_type_and_save_them(content, tmp_path):
    (tmp_path / "c.yaml").write_bytes(content)
    assert load_config(tmp_path / "c.yaml") == make_config(EXPECTED)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-32"])
def test_a_config_in_another_encoding_is_told_how_to_be_saved(encoding, tmp_path):
    (tmp_path / "c.yaml").write_bytes(f"# déjà vu\n{CLEAN}".encode(encoding))
    with pytest.raises(ValueError, match="save it as UTF-8"):
        load_config(tmp_path / "c.yaml")


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("- game", "not a set of keys"),
        ("seed: 1", "'game' is missing"),
        ("game: blufers", "did you mean 'bluffers'"),
        (CLEAN.replace("learning_rate", "learning_rte"), "ppo.learning_rte.*mean 'learning_rate'"),
        (CLEAN + "game: bluffers\n", "line 7: the key 'game' repeats line 1"),
        (CLEAN.replace("  max", "\tmax"), "line 3: .*tabs"),
        (CLEAN.replace("game: ", "game:\xa0"), "no-break spaces"),
        (CLEAN + "n_timesteps: !!float 1e6", r"'n_timesteps' \(use total_steps\)"),
        (CLEAN + "  n_timesteps: 1e6", r"'ppo.n_timesteps' \(use total_steps\)"),
        (CLEAN + "gae_lambda: 0.9\npolicy: MlpPolicy", "use ppo.gae_lambda.*use ppo.network"),
        (CLEAN.replace("0.0003", "lin_3e-4"), "rate: 3e-4, with ppo.final_lr_fraction: 0"),
        (CLEAN + "clip_range: lin_0.2\nnormalize: true", "clip_range: 0.2, a constant.*remove it"),
        ("CartPole-v1: {n_timesteps: 1e5}", "n_timesteps is total_steps"),
        (CLEAN.replace("5000000", "'5,000'"), "total_steps should be a whole number"),
        (CLEAN.replace("5000000", "2.5"), "total_steps should be a whole number"),
        (CLEAN.replace("5000000", "yes"), "total_steps should be a whole number"),
        (CLEAN.replace("5000000", "1:30"), "total_steps should be a whole number"),
        (CLEAN.replace("0.0003", "-1"), "ppo.learning_rate should be greater than 0"),
        (CLEAN.replace("0.0003", ".nan"), "ppo.learning_rate should be a finite"),
        (CLEAN.replace("0.0003", "fast"), "ppo.learning_rate should be a valid number"),
        (CLEAN.replace("10", "0"), "env: max_turns must be"),
        (CLEAN.replace("max_turns", "1"), "line 3: a key must be a plain name"),
        (CLEAN.replace("max_turns", "num_dice"), "no option 'num_dice'"),
        (CLEAN + "seed: !!python/object/apply:os.getpid []", "line 7: the tag !!python"),
        (CLEAN + "selfplay: {by_round: true}", "Bluffer's Dice only"),
        (CLEAN + "selfplay: {bots: {bayesian: 0.1}}", "selfplay.bots must be one of"),
        (CLEAN + "selfplay: {bots: {greedy: 0.6}, pool_share: 0.6}", "add up to 1.2"),
        (CLEAN + "  n_envs: 1e12", "GiB of memory"),
        (CLEAN + "  net_arch: [1e7, 1e7]", "GiB of memory"),
        (CLEAN + "---\n" + CLEAN, "single document"),
        (CLEAN + "#" * 10**6, "over 1 MB"),
        (BOMB, "over 10,000 values"),
        ("a: &a [*a]", "nested more than"),
        ("[" * 5000, "nested more than"),
        ("game: \x07", "not valid YAML"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_config_is_refused_before_any_work(text, message, dice, tmp_path):
    (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
    result = dice("train", "c.yaml", status=2)
    assert re.search(f"c.yaml.*{message}", result.err)
    assert not (tmp_path / "runs").exists()


def test_set_changes_one_entry_of_a_list():
    before = load_config("dwarven_v3").selfplay.variants
    first, second, *rest = load_config(
        "dwarven_v3", ["selfplay.variants.1.weight=99"]
    ).selfplay.variants
    assert [first, *rest] == [before[0], *before[2:]]
    assert (second.weight, second.env) == (99, before[1].env)
    with pytest.raises(ValueError, match=r"variants\.999\.weight: a list of \d+ has no entry 999"):
        load_config("dwarven_v3", ["selfplay.variants.999.weight=1"])


def test_set_follows_the_same_rules(dice):
    changes = ["ppo.learning_rate=3e-4", "total_steps=1e6", "env.num_dice=[1, 2]"]
    config = yaml.safe_load(dice("train", "bluffers_quick", "--dry-run", "--set", *changes).out)
    assert (config["ppo"]["learning_rate"], config["total_steps"]) == (3e-4, 1_000_000)
    assert config["env"]["num_dice"] == [1, 2]
    for bad, message in [
        (["sed=1"], "did you mean 'seed'"),
        (["seed"], "KEY=VALUE"),
        (["seed.x=1"], "seed should be a whole number"),
        (["seed=1", "seed=2"], "repeats"),
        (["seed=!!python/name:math.pi"], "not allowed"),
    ]:
        assert message in dice("train", "bluffers_quick", "--set", *bad, status=2).err


@pytest.mark.parametrize("name", shipped_configs())
def test_a_resolved_config_resolves_to_itself(name, tmp_path):
    (tmp_path / "c.yaml").write_text(load_config(name).to_yaml())
    assert load_config(tmp_path / "c.yaml") == load_config(name)


def test_a_bots_name_and_share_may_be_typed_in_any_way():
    config = make_config({"game": "dwarven", "selfplay": {"bots": {"Greedy": "0.05"}}})
    assert config.selfplay.bots == {"greedy": 0.05}


def test_hydras_containers_and_numpys_numbers_serve_as_yaml_would():
    values = {"game": "bluffers", "env": {"num_dice": [1, 2]}, "ppo": {"net_arch": [8, 8]}}
    values |= {"selfplay": {"bots": {"random": 0.5}}, "evaluation": {"against": ["bayesian"]}}
    expected = make_config(values)
    assert make_config(OmegaConf.create(values | {"total_steps": 5e6})) == expected
    assert make_config(values | {"ppo": {"net_arch": (8, np.int64(8))}}) == expected
    assert make_config(values | {"ppo": MappingProxyType({"net_arch": np.full(2, 8)})}) == expected


def test_the_manual_explains_every_key():
    manual = (ROOT / "docs" / "config.md").read_text()
    keys = [key for section in (Config, PPO, SelfPlay, Evaluation) for key in section.model_fields]
    assert [key for key in keys if f"`{key}`" not in manual] == []


def test_the_command_line_reads_choices_in_any_case_too(dice):
    arguments = ["random", "--game", "Bluffers", "--set", "env.aces=PLAIN", "--games", 2, "--json"]
    assert dice("eval", *arguments).json()["options"]["aces"] == "plain"
