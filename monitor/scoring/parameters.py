"""Every hand-set number of the scorer and the detector.

How much evidence an alert takes is not among them: it follows from `alerts.false_alarm_steps`.
Nor are the majorities: where a rule asks whether most records do something, it compares with half.
"""

REFERENCE_SIZE = 8000
"""Learned records in a reference, shared evenly among the classes that can fill their part."""
REFIT_RECORDS = 500
"""The scorer is fitted again once so many records wait to be learned."""
TREES = 32
NEIGHBOURS = 5
"""The records that make a neighbourhood, and about as many make a leaf of the scorer's trees."""
CONFIDENT = 0.9
"""The probability from which the scorer expects a class of a familiar record."""
FEW_ENTITIES = 10
"""Fewer entities than this are a few hosts, and a class that has no more is judged by records."""
NOTICE_HOSTS = 2
"""So many hosts that change class are a notice even if the rest of their class is silent."""
RARE_SHARE = 0.01
"""Records that look like a class with a smaller share of the traffic are sampled on top."""
FILTER_RANGES = 8
"""The most rare classes that are looked for, and the most ranges of values that describe one."""

BURST_CORRELATION = 0.03
STRAY_CORRELATION = 0.0005
"""Until a stream shows its own: how much the disputes of one pane go together, from 0 to 1."""
LEAST_RECORDS = 20
"""It takes so many disputed records to open an incident, and so many outside the largest class to
call a score low."""
MOST = 0.8
"""What counts as nearly all: of an incident's records for a cause, of a class for its main entity,
of the neighbours for a consistent fault. What is left of 1 counts as hardly any."""
QUIET_PANES = 10
"""An incident with no evidence either way for so many panes ends."""
MAX_SUSPECTS = 1000
PANE_SUSPECTS = 100
"""The most suspects that an incident keeps, and that are listed of the newest pane."""
MAX_REVIEWED = 4000
"""Beyond so many reviewed records, the oldest of the largest class give way."""
LEAST_FACTOR = 4
"""A field's unit or a class's share has changed when it has moved by this factor, and a reference
record is met unusually often beyond it."""
SCORE_SAMPLE = 2000
"""The records that the low-score test takes from a window."""
SPLIT_SAMPLE = 128
"""A tree chooses a split on at most so many records, which is as good as on all and much faster."""
