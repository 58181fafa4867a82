"""A language model behind any OpenAI-compatible server. It needs `pip install openai`.

Set OPENAI_BASE_URL and DICE_MODEL, and OPENAI_API_KEY if the server wants one. Then, here:
`dice eval language_model:player --against probabilistic --games 20 --concurrency 8`.
"""

import os

from openai import OpenAI

import dice_envs
from dice_training import play_match


def player(env):
    url, model = os.environ.get("OPENAI_BASE_URL"), os.environ.get("DICE_MODEL")
    if not (url and model):  # there is no default, so that nothing is paid for by accident
        raise ValueError("set OPENAI_BASE_URL to the server's address, and DICE_MODEL to a model")
    client = OpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY", "none"))

    def complete(messages):
        answer = client.chat.completions.create(model=model, messages=messages)
        return answer.choices[0].message.content

    return dice_envs.LanguagePlayer(complete, retries=1, on_invalid="random", name=model)


if __name__ == "__main__":
    env = dice_envs.bluffers.env()
    result = play_match(env, player(env), "probabilistic", games=4, concurrency=4)
    print(f"wins {result.win_rate:.0%} of 4 games, with {result.invalid_replies} invalid replies")
