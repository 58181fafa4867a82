"""Prompts, completions and rewards for fine-tuning a language model, from games that it played.

`python fine_tuning_data.py rows.jsonl` also writes the rows to a new file. To use a real model,
put a `dice_envs.ChatClient` in place of `stand_in`.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import dice_envs
from dice_training import action_values, play_match, read_transcripts

REFUSED = -1.0  # the reward of a reply that gave no legal move


def stand_in(messages):
    """In place of a model: it makes the lowest raise until the bidding is high, and then calls."""
    legal = messages[-1]["content"].rpartition("Legal moves: ")[2].splitlines()[0].split(", ")
    return f"Move: {'call' if 'call' in legal and len(legal) < 40 else legal[0]}"


def rows_of(transcript):
    """One for the first reply to each prompt.

    `game_reward` is what the whole game paid. `reward` judges the move alone: it is 0 for the best
    move, and otherwise minus the chance to win that the move gave away.
    """
    replay = transcript["replay"]
    for number, move in zip(transcript["move_numbers"], transcript["moves"], strict=True):
        first_reply = [message["role"] for message in move["messages"]].index("assistant")
        reward = REFUSED
        if not move["invalid_replies"]:
            values = action_values(replay.env(move=number), "pretrained", samples=32)
            reward = float(values[replay.actions[number]] - np.nanmax(values))
        yield {
            "prompt": move["messages"][:first_reply],
            "completion": [move["messages"][first_reply]],
            "reward": reward,
            "game_reward": transcript["reward"],
            "deal": transcript[
                "deal"
            ],  # split by this, since games with one deal share their rolls
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        file, model = Path(folder, "games.jsonl"), dice_envs.LanguagePlayer(stand_in)
        play_match(dice_envs.bluffers.env(), model, "probabilistic", games=10, save_to=file)
        rows = [row for transcript in read_transcripts(file) for row in rows_of(transcript)]
    print(f"{len(rows)} rows, with a mean reward of {np.mean([row['reward'] for row in rows]):.3f}")
    if len(sys.argv) > 1:
        with open(sys.argv[1], "x", encoding="utf-8") as out:
            out.writelines(f"{json.dumps(row)}\n" for row in rows)
