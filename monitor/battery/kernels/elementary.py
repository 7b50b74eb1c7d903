"""Functions of vectors that processors have no instruction for."""

from monitor.battery.kernels.lanes import Vector, sqrt, where
from monitor.jit import inline


@inline
def at_least(vector: Vector, floor: Vector) -> Vector:
    return where(vector > floor, vector, floor)


@inline
def exp(power: Vector) -> Vector:
    """For powers up to 0, within 3e-6: Taylor's series of the 32nd root, squared five times."""
    small = at_least(power, -32.0) * (1 / 32)
    root = small * (1 / 720) + 1 / 120
    for coefficient in (1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        root = root * small + coefficient
    for _ in range(5):
        root *= root
    return root


@inline
def log(chance: Vector) -> Vector:
    """For chances from 1e-7 to 1, within 0.1%: the artanh series of the 16th root."""
    root = sqrt(sqrt(sqrt(sqrt(chance))))
    ratio = (root - 1) / (root + 1)
    square = ratio * ratio
    return 32 * ratio * (1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7))))
