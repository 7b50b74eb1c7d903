"""Watch the share of a class that is only counted. Its flows cannot say whether it is right."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np

from monitor.arrays import Floats
from monitor.detection.bounds import pane_bounds
from monitor.detection.incident import SHIFTED, Bound, Incident
from monitor.detection.likelihood import Baseline, Count, log_ratios, rises
from monitor.detection.sequential import RateTest
from monitor.scoring import parameters
from monitor.stored import Stored
from monitor.windows.pane import Pane
from monitor.wording import percent


@dataclass
class ShareDetector:
    """One class's exact counts against its own past."""

    test: Annotated[RateTest, Stored("test")] = field(default_factory=RateTest)
    since: Annotated[Bound | None, Stored("since")] = None
    incident: Annotated[Incident | None, Stored("incident")] = None
    healthy_panes: Annotated[int, Stored("healthy_panes")] = 0

    def add(
        self, name: str, pane: Pane, threshold: float, new_incident: Callable[[Bound], Incident]
    ) -> Incident | None:
        """Return the incident if this pane opens, prolongs or ends it."""
        count, baseline = Count(pane.counts.get(name, 0), pane.records), self.test.baseline
        healthy = baseline.healthy(1 / (2 + baseline.trials), parameters.BURST_CORRELATION)
        # Shares wander far more than disputes do, and a few panes show little of that.
        panes = baseline.trials**2 / baseline.trials_squared if baseline.trials else 0
        healthy = healthy._replace(correlation=max(healthy.correlation, 1 / (2 + panes**2)))
        evidence = log_ratios(count, healthy, _shifted_shares(healthy.mean, baseline))
        evidence *= bool(baseline.trials)
        first, last = pane_bounds(pane)
        if self.incident:
            return self._follow(self.incident, count, evidence.max() > 0, last)
        self.since = self.since if self.test.cusum.level and self.since else first
        self.test.add(count, evidence, pane.number, learn=True)
        records = max(self.test.pending.hits, self.test.pending.trials * baseline.mean)
        if self.test.cusum.level < threshold or records < parameters.LEAST_RECORDS:
            return None
        self.test.reset()
        opened = replace(new_incident(self.since), alert=SHIFTED, severity="warning")
        return self._follow(replace(opened, classes=(name,)), count, True, last)

    def accept(self) -> Incident | None:
        """Learn the share anew, and return the incident that this ends."""
        ended = self.incident and replace(self.incident, ended="accepted")
        self.test, self.incident = RateTest(baseline=Baseline()), None
        return ended

    def _follow(
        self, incident: Incident, count: Count, shifted: bool, last: Bound
    ) -> Incident | None:
        self.healthy_panes = 0 if shifted else self.healthy_panes + 1
        if self.healthy_panes > 1:
            self.incident = None
            return replace(incident, ended="recovered")
        if not shifted:
            return None
        usual, share = self.test.baseline.mean, count.hits / count.trials
        change = f"from {percent(usual)} to {percent(share)} of all flows"
        summary = f"The share of {incident.classes[0]} has gone {change}."
        self.incident = replace(incident, until=last, size=abs(share - usual), summary=summary)
        return self.incident


def _shifted_shares(usual: float, baseline: Baseline) -> Floats:
    """The shares that a shift may lead to. A class that has hardly come cannot fall."""
    least = rises(parameters.RARE_SHARE)
    odds, factors = usual / (1 - usual), parameters.LEAST_FACTOR * least / least[0]
    higher = np.maximum(odds * factors / (1 + odds * factors), least)
    lower = odds / (factors + odds) if baseline.hits >= parameters.LEAST_RECORDS else higher
    return np.concatenate([higher, lower])
