"""labelmon: watches the labels on network flow records."""

__version__ = "0.1.0"
