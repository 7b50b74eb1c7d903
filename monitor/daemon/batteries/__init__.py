"""The battery lane, and the workers that it uses."""
