"""Self-play REINFORCE on TorchRL's wrapper of the AEC environment.

Usage: python with_torchrl.py [GAME] [UPDATES]
"""

import sys

import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical

import dice_envs

game = sys.argv[1] if len(sys.argv) > 1 else "bluffers"
updates = int(sys.argv[2]) if len(sys.argv) > 2 else 200

aec = dice_envs.GAMES[game].env(num_players=2)
env = PettingZooWrapper(aec, use_mask=True, group_map={"players": aec.possible_agents}, seed=0)
network = MLP(aec.game.observation_size, aec.game.num_actions, num_cells=[64, 64])
optimizer = torch.optim.Adam(network.parameters(), lr=1e-3)


def choices(observation, action_mask, is_moving):
    # A seat that is not to move has no legal action. Whatever it picks is ignored.
    return MaskedCategorical(logits=network(observation), mask=action_mask | ~is_moving[..., None])


seen = [("players", "observation", "observation"), ("players", "action_mask"), ("players", "mask")]
policy = TensorDictModule(lambda *inputs: choices(*inputs).sample(), seen, [("players", "action")])

for update in range(updates):
    with torch.no_grad():
        episode = env.rollout(10_000, policy)
    players = episode["players"]
    returns = episode["next", "players", "reward"].sum(dim=0).squeeze(-1)  # each seat's own
    log_probs = choices(*(episode[key] for key in seen)).log_prob(players["action"])
    loss = -(log_probs * returns)[players["mask"]].mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"update {update}: {len(episode)} moves, returns {returns.tolist()}")
