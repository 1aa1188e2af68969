"""What `tomphi check` says of a series study."""

import pandas as pd

from tomphi.runs.protocol import Summary
from tomphi.studies.series import findings
from tomphi.studies.series.analysis import RECORDING
from tomphi.studies.series.inputs import prepare
from tomphi.studies.series.settings import SeriesStudy
from tomphi.tables.text import listing, printable


def summary(study: SeriesStudy) -> Summary:
    data = prepare(study).data
    del data["packs"]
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


def describe(found: Summary) -> str:
    samples = pd.DataFrame(found["samples"])
    table = by_condition(samples, found["conditions"])
    nodes = samples.groupby("network")["nodes"].first()
    parts = [
        [*findings.contents(samples, found["conditions"]), *found["design"]],
        [*table.to_string(index=False).splitlines(), "Lengths are in transitions, before any cut."],
        [f"{n}: {nodes[n]} nodes from {listing(own)}" for n, own in found["networks"].items()],
        [f"note: {note}" for note in found["notes"]],
    ]
    return "\n\n".join("\n".join(map(printable, part)) for part in parts if part)
