"""Neural Fictitious Self-Play (Heinrich and Silver, 2016), as an algorithm of one's own.

Each seat plays either a best response, which is learnt by Q-learning, or the average of all the
best responses so far, which is learnt by copying their moves. That average is the agent.

Here, `dice train nfsp.yaml` trains it on the one-die game, and `python nfsp.py [STEPS]` also says
how exploitable it is before and after.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

import dice_training


class Network(nn.Module):
    """It gives a number for each action: a logit in the average, and a Q-value in the response."""

    def __init__(self, game, width=64):
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Linear(game.observation_size, width), nn.ReLU()),
            *(nn.Linear(width, width), nn.ReLU()),
            nn.Linear(width, game.num_actions),
        )

    def forward(self, observations):
        return self.layers(observations), observations.new_zeros(len(observations))  # no critic


def legal(network, observations, masks):
    return network(observations)[0].masked_fill(~masks, -1e9)


class NFSP:
    """`anticipation` is the chance that a seat plays its best response for a game."""

    def __init__(
        self,
        config,
        anticipation=0.3,
        exploration=0.1,
        games=256,
        moves=64,
        memory=20_000,
        width=64,
    ):
        self.game, self.width = config.make_game(), width
        self.anticipation, self.exploration = anticipation, exploration
        self.games, self.moves = games, moves
        # The run seeds the global generators, so they need neither a seed nor saving.
        self.response, self.average = Network(self.game, width), Network(self.game, width)
        weights = [*self.response.parameters(), *self.average.parameters()]
        self.optimizer = torch.optim.Adam(weights, 3e-3)
        # A uniform sample of all the moves that best responses have made.
        self.reservoir = {
            "observations": torch.zeros(memory, self.game.observation_size),
            "masks": torch.zeros(memory, self.game.num_actions, dtype=torch.bool),
            "actions": torch.zeros(memory, dtype=torch.int64),
        }
        self.seen = 0

    def iterate(self, progress):
        rows = self.play()
        self.remember({name: rows[name][rows["is_best"]] for name in self.reservoir})
        self.optimizer.param_groups[0]["lr"] = 3e-3 * (1 - 0.9 * progress)
        for batch in torch.randperm(len(rows["actions"])).split(256):
            q_values = self.response(rows["observations"][batch])[0]
            chosen = q_values.gather(1, rows["actions"][batch, None])[:, 0]
            q_loss = (chosen - rows["targets"][batch]).square().mean()

            sample = torch.randint(min(self.seen, len(self.reservoir["actions"])), [256])
            observations, masks, actions = (each[sample] for each in self.reservoir.values())
            logits = legal(self.average, observations, masks)
            average_loss = nn.functional.cross_entropy(logits, actions)

            self.optimizer.zero_grad()
            (q_loss + average_loss).backward()
            self.optimizer.step()
        logs = {"train/q_loss": q_loss.item(), "train/average_loss": average_loss.item()}
        return self.games * self.moves, logs

    @torch.no_grad()
    def play(self):
        """Self-play in new games. Returns a row for each decision, with its Q-learning target."""
        games = self.game.batch(self.games, seed=int(torch.randint(2**31, [])))
        buffer = dice_training.RolloutBuffer(self.games, self.game.num_players)
        numbers, seats = np.arange(self.games), (self.games, self.game.num_players)
        responds = torch.rand(seats) < self.anticipation
        for _ in range(self.moves):
            observations, masks = torch.tensor(games.observations), torch.tensor(games.action_masks)
            values, best = legal(self.response, observations, masks).max(dim=1)
            usual = torch.multinomial(legal(self.average, observations, masks).softmax(dim=1), 1)
            explores = torch.rand(self.games) < self.exploration
            best = torch.where(explores, torch.multinomial(masks.float(), 1)[:, 0], best)
            is_best = responds[numbers, games.seats]
            actions = torch.where(is_best, best, usual[:, 0])
            row = {"observations": observations, "masks": masks, "actions": actions}
            row |= {"values": values, "is_best": is_best & ~explores}
            buffer.add(numbers, games.seats, **{name: each.numpy() for name, each in row.items()})

            rewards, terminated, truncated = games.step(actions.numpy())
            buffer.pay(rewards, over := terminated | truncated)
            responds[over] = torch.rand(seats)[over] < self.anticipation

        # With a lambda of 0, this is the reward plus the best Q-value at the seat's next turn.
        targets = buffer.values + buffer.advantages(buffer.values, gamma=1, gae_lambda=0)
        columns = {name: getattr(buffer, name) for name in row} | {"targets": targets}
        return {name: torch.tensor(each[buffer.complete_rows()]) for name, each in columns.items()}

    def remember(self, moves):
        """Reservoir sampling: the n-th move takes a random one of n places, if there is room."""
        counts = self.seen + torch.arange(len(moves["actions"]))
        size = len(self.reservoir["actions"])
        places = torch.where(counts < size, counts, (torch.rand(len(counts)) * (counts + 1)).long())
        for name, column in self.reservoir.items():
            column[places[places < size]] = moves[name][places < size]
        self.seen += len(counts)

    def agent(self):
        return dice_training.module_agent(self.average, self.game, width=self.width)

    def state_dict(self):
        parts = {"response": self.response, "average": self.average, "optimizer": self.optimizer}
        state = {name: part.state_dict() for name, part in parts.items()}
        return state | {"reservoir": self.reservoir, "seen": self.seen}

    def load_state_dict(self, state):
        for name in ("response", "average", "optimizer"):
            getattr(self, name).load_state_dict(state[name])
        self.reservoir, self.seen = state["reservoir"], state["seen"]


if __name__ == "__main__":
    steps = [f"total_steps={each}" for each in sys.argv[1:]]
    config = dice_training.load_config(Path(__file__).with_suffix(".yaml"), steps)
    game = config.make_game()
    with tempfile.TemporaryDirectory() as folder:
        trained = dice_training.train(config, folder, algorithm=NFSP).agent
    for label, agent in {"untrained": NFSP(config).agent(), "trained": trained}.items():
        found = dice_training.exploitability(game, agent)
        print(f"{label}: exploitability {found.exploitability:.3f}")
