"""The battery thread, and the workers that it uses."""
