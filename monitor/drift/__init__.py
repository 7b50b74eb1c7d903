"""Memory, baseline and the four label alerts. Pure: each pane is weighed once, in order."""
