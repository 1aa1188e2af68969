"""What `tomphi check` says of a series study."""

import pandas as pd

from tomphi.network.scales import Scale
from tomphi.runs.protocol import Summary
from tomphi.studies.series import findings
from tomphi.studies.series.analysis import RECORDING
from tomphi.studies.series.inputs import prepare
from tomphi.studies.series.settings import SeriesStudy
from tomphi.tables.text import listing, printable


def summary(study: SeriesStudy) -> Summary:
    data = prepare(study).data
    del data["packs"], data["signals"]
    samples = pd.DataFrame(data["samples"]).drop(columns="states")
    design = findings.design(samples, study)
    return {"kind": "series", **data, "samples": samples.to_dict("records"), "design": design}


def by_condition(samples: pd.DataFrame, conditions: list[str]) -> pd.DataFrame:
    """`available` counts a recording's transitions before it is cut."""
    own = samples.drop_duplicates(RECORDING).groupby("condition")
    table = own.agg(
        subjects=("subject", "nunique"),
        recordings=("subject", "size"),
        shortest=("available", "min"),
        longest=("available", "max"),
    )
    return table.reindex(conditions).reset_index()


def sizes_of(samples: pd.DataFrame) -> dict[str, str]:
    """By network, as "4 nodes" or "100 sets of 4 nodes"."""
    rows = samples.drop_duplicates("network")[["network", "sets", "nodes"]].to_numpy()
    return {
        network: f"{sets:,} sets of {nodes} nodes" if sets > 1 else f"{nodes} nodes"
        for network, sets, nodes in rows
    }


def describe(found: Summary) -> str:
    samples = pd.DataFrame(found["samples"])
    table = by_condition(samples, found["conditions"])
    sizes = sizes_of(samples)
    scales = samples[["downsample", "lag"]].drop_duplicates().to_numpy().tolist()
    lags = "; ".join(Scale(*scale).name(found["rate"]) for scale in scales)
    parts = [
        [*findings.contents(samples, found["conditions"]), *found["design"]],
        [*table.to_string(index=False).splitlines(), "Lengths are in transitions, before any cut."],
        [f"{n}: {sizes[n]} from {listing(own)}" for n, own in found["networks"].items()],
        [f"Transitions are counted at {lags}."],
        [f"note: {note}" for note in found["notes"]],
    ]
    return "\n\n".join("\n".join(map(printable, part)) for part in parts if part)
