"""Train two-player Bluffer's Dice with one setting changed at a time, over three seeds."""

import statistics

from dice_envs.bluffers import BluffersDice
from dice_training import SelfPlayPPO, load_config, play_match
from dice_training.games.bluffers.best_response import BestResponse
from dice_training.networks.hardware import tuned_process

SMALL = ["total_steps=2e6", "ppo.net_arch=[128,128]"]
SEEDS = (1, 2, 3)
CHANGES = [
    [],
    ["selfplay.by_round=false"],
    ["selfplay.central_critic=false"],
    ["selfplay.magnet_coef=0"],
    ["selfplay.pool_share=0.25", "selfplay.snapshot_every=200_000"],
    ["selfplay.uneven_starts=0.3"],
    ["ppo.share_weights=false"],
    ["ppo.gae_lambda=1"],
    ["ppo.barrier_coef=0.02"],
]


def measure(changes: list[str], seed: int) -> tuple[float, ...]:
    config = load_config("bluffers_quick", [*SMALL, *changes, f"seed={seed}"])
    agent = SelfPlayPPO(config).learn(config.total_steps, log_interval=None).agent()
    rates = [
        play_match(agent, agent, bot, 4000, 1000).win_rate for bot in ("probabilistic", "bayesian")
    ]
    last_round = [BestResponse(BluffersDice(), agent, (1, 1), seat).solve() for seat in (0, 1)]
    return *rates, statistics.mean(last_round)


if __name__ == "__main__":
    print("| change | v probabilistic | v bayesian | 1 v 1 rounds lost to a best response |")
    print("|---|---|---|---|")
    with tuned_process(1):
        for changes in CHANGES:
            columns = zip(*(measure(changes, seed) for seed in SEEDS), strict=True)
            cells = [f"{statistics.mean(c):.1%} ({min(c):.1%} to {max(c):.1%})" for c in columns]
            print("|", " | ".join([" ".join(changes) or "none", *cells]), "|", flush=True)
