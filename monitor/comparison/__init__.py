"""Casas's benchmark: learners side by side, cross-validated on the true labels."""
