"""The join of flows and labels, done offline in pandas."""

import pandas as pd


def offline_join(flows, labels, wait):
    """Each flow with the last label of its `uid` within `wait` of its `time`, if there is one."""
    flows = flows.reset_index(drop=True)
    pairs = pd.merge(
        flows[["uid", "time"]].reset_index(names="flow"),
        labels.reset_index(drop=True).reset_index(names="arrival"),
        on="uid",
        suffixes=("_of_flow", ""),
    )
    near = pairs[(pairs["time"] - pairs["time_of_flow"]).abs() <= wait]
    last = near.sort_values(["time", "arrival"]).drop_duplicates("flow", keep="last")
    return flows.join(last.set_index("flow").drop(columns=["uid", "time", "time_of_flow"]))
