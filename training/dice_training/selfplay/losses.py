"""What PPO minimises."""

from typing import NamedTuple

import torch
from torch import Tensor


class ActorTerms(NamedTuple):
    """Means over a minibatch, named as Stable-Baselines3 logs them."""

    policy_gradient_loss: Tensor
    entropy_loss: Tensor
    magnet_loss: Tensor
    approx_kl: Tensor
    clip_fraction: Tensor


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
    actions: Tensor,
    old_log_probs: Tensor,
    advantages: Tensor,
    clip_range: float,
) -> ActorTerms:
    log_ratio = log_policy.gather(1, actions[:, None])[:, 0] - old_log_probs
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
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
        approx_kl=(ratio - 1 - log_ratio).detach().mean(),
        clip_fraction=(ratio != clipped).float().mean(),
    )


def value_loss(
    values: Tensor, old_values: Tensor, returns: Tensor, clip_range: float | None
) -> Tensor:
    if clip_range is not None:
        values = old_values + (values - old_values).clamp(-clip_range, clip_range)
    return torch.nn.functional.mse_loss(values, returns)
