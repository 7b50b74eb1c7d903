"""When labels fit the traffic no better than chance."""

CHANCE = 0.1
"""A score under this is as good as none."""
NO_BETTER_THAN_CHANCE = "no better than chance"


def is_by_chance(score: float, p_value: float, alpha: float) -> bool:
    """`p_value` is the pool's with all labels shuffled. An alert passes the top of the score's
    interval, since it must be sure, and a verdict that only warns passes the bottom."""
    return score < CHANCE and p_value > alpha
