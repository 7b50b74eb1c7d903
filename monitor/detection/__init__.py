"""From scored records to incidents. Pure: time and seed are arguments."""
