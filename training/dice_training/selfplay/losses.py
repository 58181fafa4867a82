"""What PPO minimises."""

from typing import Any, NamedTuple

import torch
from torch import Tensor


class ActorTerms(NamedTuple):
    """Means over a minibatch, named as Stable-Baselines3 logs them."""

    policy_gradient_loss: Any
    entropy_loss: Any
    magnet_loss: Any
    barrier_loss: Any
    approx_kl: Any
    clip_fraction: Any


class Coefficients(NamedTuple):
    clip_range: float
    entropy: float
    magnet: float
    barrier: float

    def weigh(self, terms: ActorTerms) -> Any:
        """The actor's loss."""
        return (
            terms.policy_gradient_loss
            + self.entropy * terms.entropy_loss
            + self.magnet * terms.magnet_loss
            + self.barrier * terms.barrier_loss
        )


def barrier_loss(log_policy: Tensor, masks: Tensor) -> Tensor:
    """Minus the mean log-probability of the legal actions.

    Unlike the entropy bonus, its pull does not fade as an action grows rare. So odd moves keep
    being made, and their answers keep being learnt.
    """
    legal = masks.view(torch.uint8).float()
    return -((log_policy * legal).sum(dim=1) / legal.sum(dim=1)).mean()


def actor_terms(
    log_policy: Tensor,
    log_magnet: Tensor | None,
    masks: Tensor,
    actions: Tensor,
    old_log_probs: Tensor,
    advantages: Tensor,
    coefficients: Coefficients,
) -> ActorTerms:
    barrier = barrier_loss(log_policy, masks) if coefficients.barrier else 0.0
    log_ratio = log_policy.gather(1, actions[:, None])[:, 0] - old_log_probs
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - coefficients.clip_range, 1 + coefficients.clip_range)
    # The same as `exp`, which is slow on the illegal actions' huge negatives.
    policy = log_policy.softmax(dim=1)
    entropy_loss = (policy * log_policy).sum() / len(actions)
    if log_magnet is None:
        magnet_loss = entropy_loss.new_zeros(())
    else:
        magnet_loss = entropy_loss - (policy * log_magnet).sum() / len(actions)
    return ActorTerms(
        policy_gradient_loss=-torch.minimum(ratio * advantages, clipped * advantages).mean(),
        entropy_loss=entropy_loss,
        magnet_loss=magnet_loss,
        barrier_loss=barrier,
        approx_kl=(ratio - 1 - log_ratio).detach().mean(),
        clip_fraction=(ratio != clipped).float().mean(),
    )


def teacher_loss(log_policy: Tensor, wanted: Tensor) -> Tensor:
    """The KL divergence from the teacher's probabilities, which may be zero where ours are not."""
    return (torch.xlogy(wanted, wanted) - wanted * log_policy).sum() / len(wanted)


def value_loss(
    values: Tensor, old_values: Tensor, returns: Tensor, clip_range: float | None
) -> Tensor:
    if clip_range is not None:
        values = old_values + (values - old_values).clamp(-clip_range, clip_range)
    return torch.nn.functional.mse_loss(values, returns)
