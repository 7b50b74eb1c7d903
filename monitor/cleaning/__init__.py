"""A verdict for every record of a file or a frame, and the cleaned file."""
