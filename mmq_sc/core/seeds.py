"""Random streams that do not depend on the order of the samples or on where the work runs."""

from hashlib import blake2b
from numbers import Integral

import numpy as np

Seed = int | np.random.Generator | None


def as_seed(rng: Seed) -> int:
    """Turn a user's ``rng`` into one integer that can be stored."""
    if isinstance(rng, Integral) and rng >= 0:
        return int(rng)
    return int(np.random.default_rng(rng).integers(2**63))


def named_seed(seed: int, name: str) -> int:
    """Give the 128 random bits that belong to a name, such as a sample's id."""
    return int.from_bytes(blake2b(f"{seed}:{name}".encode(), digest_size=16).digest())


def stream(seed: int, name: str) -> np.random.Generator:
    """Give the random stream that belongs to a name."""
    return np.random.default_rng(named_seed(seed, name))
