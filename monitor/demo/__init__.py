"""Made-up traffic and labelling faults, for the demo and for fire drills."""
