"""Which recordings were used, and by what rule the others were left out."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import pandas as pd

from tomphi.runs.status import ranges
from tomphi.studies.series import lengths
from tomphi.studies.series.analysis import RECORDING, SCALE
from tomphi.studies.series.tables import Tables
from tomphi.tables.text import in_words, quantity

RULES = {  # as they follow "left out for"
    "constant": "a channel that never changed",
    "collapsed": "channels that varied in fewer directions than the network has nodes",
    "not_computed": "a shard that was not finished",
}


def counted(samples: pd.DataFrame) -> str:
    """As "17 recordings of 9 subjects"."""
    recordings = quantity(len(samples.drop_duplicates(RECORDING)), "recording")
    return f"{recordings} of {quantity(samples['subject'].nunique(), 'subject')}"


def _too_short(samples: pd.DataFrame, tables: Tables) -> str:
    """The rule, from the samples of one time scale."""
    each, is_short = samples.drop_duplicates(RECORDING), samples["reason"] == "too_short"
    held, conditions = each["available"].tolist(), each["condition"].tolist()
    least, _ = lengths.limits(
        held, conditions, samples["nodes"].max(), each["lag"].iloc[0], tables.study
    )
    # An earlier release drew the line elsewhere, so the run's own samples have the last word.
    least = max(ceil(least), samples["available"][is_short].max() + 1)
    least = min([least, *samples["available"][~is_short]])
    if isinstance(tables.study.length, int):
        return f"having under {least:,} transitions ({tables.study.length:,} time points)"
    return (
        f"having under {least:,} transitions (far fewer than the others, or than a network needs)"
    )


def _with_rules(tables: Tables) -> pd.DataFrame:
    """The samples that are not valid, each with its `rule`."""
    rules = tables.samples["reason"].map(RULES)
    for _, samples in tables.samples.groupby(SCALE):
        if len(short := samples.index[samples["reason"] == "too_short"]):
            rules[short] = _too_short(samples, tables)
    return tables.samples.assign(rule=rules)[~tables.samples["valid"]]


def left_out(tables: Tables) -> Iterator[dict[str, Any]]:
    """A row for each recording and rule. It names no subject or file, as a report may not."""
    samples, invalid = tables.samples, _with_rules(tables)
    each = len(samples) // len(samples.drop_duplicates(RECORDING))
    for key, lost in invalid[invalid["reason"] != "not_computed"].groupby(
        [*RECORDING, "rule"], sort=False
    ):
        where = "every test"
        if len(lost) < each:
            where = ", ".join(lost["network"].unique())
            if len(tables.scales) > 1:
                where += f", at {tables.scale_name(lost.iloc[0])}"
                where += " and others" if len(lost.drop_duplicates(SCALE)) > 1 else ""
        yield {
            "rows": ranges(lost.index),
            "condition": key[1],
            "transitions": f"{lost['available'].max():,}",
            "rule": key[-1],
            "where": where,
        }


def sentences(tables: Tables) -> Iterator[str]:
    """For the report and the methods alike."""
    samples, invalid = tables.samples, _with_rules(tables)
    valid = samples[samples["valid"]]
    by_condition = valid.drop_duplicates(RECORDING)["condition"].value_counts()
    counts = ", ".join(f"{name}: {by_condition.get(name, 0):,}" for name in tables.conditions)
    yield f"We analysed {counted(valid)} ({counts})."
    is_used = invalid.set_index(RECORDING).index.isin(valid.set_index(RECORDING).index)

    def by_rule(lost: pd.DataFrame) -> str:
        counts = lost["rule"].value_counts(sort=False)
        return in_words(f"{count:,} for {rule}" for rule, count in counts.items())

    if len(wholly := invalid[~is_used].drop_duplicates(RECORDING)):
        yield f"Of {counted(samples)} in all, we left out {by_rule(wholly)}."
    if len(partly := invalid[is_used]):
        yield (
            f"Those analysed gave {len(valid):,} samples (one network at one time scale), "
            f"and we left out another {by_rule(partly)}."
        )
