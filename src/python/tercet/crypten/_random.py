"""Random numbers that no party knows while one keeps its own part secret."""

import math
import secrets
from typing import Any

import numpy as np
import torch

from tercet.crypten._tensor import MPCTensor, require_cpu, secret_of
from tercet.crypten._world import world
from tercet.crypten.config import USUAL_BITS


def _uniform(sizes: tuple[Any, ...]) -> Any:
    """The fraction of the sum of each party's own number, which comes from its operating system."""
    shape = tuple(sizes[0]) if sizes and not isinstance(sizes[0], int) else sizes
    words = np.frombuffer(secrets.token_bytes(2 * math.prod(shape)), np.uint16)
    own = torch.from_numpy(words.astype(np.float32).reshape(shape)) / 2**USUAL_BITS
    total: Any = sum(world().share(own, rank) for rank in range(world().size))
    return total - total.floor()


def rand(*sizes: Any, device: Any = None) -> MPCTensor:
    """Uniform multiples of 2^-16, from 0 to below 1."""
    require_cpu(device)
    return MPCTensor._of(_uniform(sizes))


def randn(*sizes: Any, device: Any = None) -> MPCTensor:
    """Normal, by the transform of Box and Muller."""
    require_cpu(device)
    radius = (-2 * (1 - _uniform(sizes)).log()).relu().sqrt()
    return MPCTensor._of(radius * (2 * math.pi * _uniform(sizes)).cos())


def bernoulli(tensor: Any) -> MPCTensor:
    """1 with the chance that each element gives."""
    return MPCTensor._of((_uniform((tensor.shape,)) < secret_of(tensor)).float())
