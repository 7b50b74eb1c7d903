"""The quality figures of one window: the score, the mislabel ratio and the suspects."""
