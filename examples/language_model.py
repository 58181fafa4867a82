"""A language model behind any OpenAI-compatible server. It needs `pip install openai`.

Set OPENAI_BASE_URL and DICE_MODEL, and OPENAI_API_KEY if the server wants one. Then, here:
`dice eval language_model:player --against probabilistic --games 20 --concurrency 8`.
"""

import os

import dice_envs
from dice_training import play_match


def player(env):
    if not (model := os.environ.get("DICE_MODEL")):
        raise ValueError("set DICE_MODEL to a model, and OPENAI_BASE_URL to the server's address")
    client = dice_envs.ChatClient(model, timeout=300, retries=8, system_role=True)
    return dice_envs.LanguagePlayer(client, retries=1, on_invalid="random")


if __name__ == "__main__":
    env = dice_envs.bluffers.env()
    result = play_match(env, player(env), "probabilistic", games=4, concurrency=4)
    print(f"wins {result.win_rate:.0%} of 4 games, with {result.fallback_share:.0%} fallback moves")
