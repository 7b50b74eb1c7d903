"""Typed, strict settings. Nothing here imports a numeric library, so `check` answers at once."""
