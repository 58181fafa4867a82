"""The checks of a config that involve several keys, or this machine."""

import warnings
from itertools import pairwise

from dice_envs.game import Game
from dice_envs.runtime.checks import check_choice
from dice_envs.runtime.imports import is_import_spec
from dice_training.config.schema import PPO, Config, SelfPlay
from dice_training.games.networks import kind_of
from dice_training.games.registry import record_of, titles_with
from dice_training.machine import check_memory
from dice_training.storage.archive import naming


def check_limits(config: Config, knows_network: bool = True) -> None:
    _check_settings(config)
    if knows_network:
        _check_network_keys(config)
    if config.selfplay.variants:
        _check_variants(config)


def check_fits_in_memory(config: Config) -> None:
    check_memory(
        _bytes_needed(config, config.make_game()),
        "training with these sizes",
        "lower ppo.n_envs, ppo.n_steps, ppo.batch_size, ppo.net_arch or selfplay.pool_size",
    )


def _check_settings(config: Config) -> None:
    game, selfplay = config.make_game(), config.selfplay
    for name in selfplay.bots:
        check_choice("a key of selfplay.bots", name, game.bots)
    if selfplay.population and game.population is None:
        raise ValueError(
            f"selfplay.population: {game.title} has no generated opponents. Remove it, and name "
            f"opponents under selfplay.partners, such as {', '.join(game.bots)}"
        )
    named = sum([*selfplay.bots.values(), *selfplay.partners.values()])
    if (shares := selfplay.population + selfplay.pool_share + named) > 1 + 1e-9:
        raise ValueError(
            "the shares of selfplay.population, selfplay.partners, selfplay.pool_share and "
            f"selfplay.bots add up to {shares:g}, over 1"
        )
    try:
        kind_of(config.ppo.network).encoder(game)
    except ValueError as error:
        raise ValueError(f"ppo.network: {error}; use plain") from error
    if config.evaluation.best_by == "exploitability" and not config.evaluation.exploitability:
        raise ValueError("evaluation.best_by: exploitability needs evaluation.exploitability: true")
    if selfplay.by_round and not record_of(game).has_rounds:
        raise ValueError(f"selfplay.by_round is for {titles_with('has_rounds')} only; remove it")
    for key, option in (("uneven_starts", "uneven_starts"), ("shaping", "reward")):
        is_offered = option in game.option_values() or (
            key == "uneven_starts" and record_of(game).start_at_random
        )
        if getattr(selfplay, key) and not is_offered:
            raise ValueError(
                f"selfplay.{key} needs the option {option!r}, which {game.title} lacks; remove it"
            )
    if config.env.get("reward") == "rank" and (selfplay.by_round or selfplay.shaping):
        key = "by_round" if selfplay.by_round else "shaping"
        raise ValueError(
            f"selfplay.{key} would learn from another reward than env.reward: rank; remove one"
        )
    if selfplay.max_idle_turns and not record_of(game).find_stalled_games:
        raise ValueError(
            f"selfplay.max_idle_turns is for {titles_with('find_stalled_games')} only; remove it"
        )
    if not selfplay.teacher and selfplay.teacher_coef != SelfPlay().teacher_coef:
        raise ValueError("selfplay.teacher_coef weighs a teacher; set selfplay.teacher")
    if selfplay.cloning_steps and not selfplay.teacher:
        raise ValueError("selfplay.cloning_steps copies a teacher; set selfplay.teacher")
    if selfplay.by_round and selfplay.shaping:
        raise ValueError("selfplay.shaping adds to the game's result; set selfplay.by_round: false")


def check_processes(config: Config, processes: int) -> None:
    if config.ppo.n_envs % processes or config.ppo.batch_size % processes:
        raise ValueError(f"ppo.n_envs and ppo.batch_size must divide among {processes} processes")


def _check_variants(config: Config) -> None:
    for key in ("partners", "pool_share"):
        if getattr(config.selfplay, key):
            raise ValueError(f"selfplay.{key} needs one choice of options; remove it or variants")
    weights = {variant.teacher_weight for variant in config.selfplay.variants}
    if weights == {0} and config.selfplay.teacher:
        raise ValueError("every teacher_weight is 0; raise one, or remove selfplay.teacher")
    if weights - {None, 0} and not config.selfplay.teacher:
        raise ValueError("a variant's teacher_weight needs a teacher; set selfplay.teacher")
    encoder = kind_of(config.ppo.network).encoder(config.make_game())
    for index, variant in enumerate(config.variant_configs()):
        with naming(f"selfplay.variants.{index}"):
            encoder.for_variant(variant.make_game())
            _check_settings(variant)


def _check_network_keys(config: Config) -> None:
    ppo = config.ppo
    if not is_import_spec(ppo.network):
        if ppo.network_kwargs:
            raise ValueError("ppo.network_kwargs is for a network of your own; use ppo.net_arch")
        return
    for key, wanted in (
        ("ppo.share_weights", ppo.share_weights),
        ("selfplay.central_critic", config.selfplay.central_critic),
    ):
        if wanted:
            raise ValueError(f"{key} is for our networks, not {ppo.network}; set it to false")
    if ppo.net_arch != PPO().net_arch:
        warnings.warn(f"{ppo.network} ignores ppo.net_arch; use ppo.network_kwargs", stacklevel=1)


def _bytes_needed(config: Config, game: Game) -> int:
    ppo, selfplay = config.ppo, config.selfplay
    widths = [game.observation_size + game.privileged_size, *ppo.net_arch, game.num_actions]
    weights = sum(inputs * outputs for inputs, outputs in pairwise(widths))
    copies = 24 + 3 * selfplay.pool_size * (selfplay.pool_share > 0)
    rows = ppo.n_envs * (ppo.n_steps * (1 + selfplay.waiting_values) + game.num_players)
    row_bytes = 4 * widths[0] + game.num_actions + 64
    activations = 16 * max(ppo.batch_size, ppo.n_envs) * sum(widths)
    games = 2 * ppo.n_envs * game.state_dtype.itemsize
    return 4 * weights * copies + rows * row_bytes + activations + games
