"""A stream's polling thread, and the sources that it reads."""
