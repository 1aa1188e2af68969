"""The grid of a Φ study, and the identity of each point on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from tomphi.models.catalog import ModelInfo
from tomphi.runs.manifest import digest

# The study keys that decide a sample, beside its place on the grid.
METHOD = [
    "nodes",
    "budgets",
    "markov_df",
    "unvisited",
    "length",
    "versions",
    "engine",
    "surrogates",
]


def states_key(model: ModelInfo, stimulus: dict[str, Any]) -> str:
    return digest([model.identity, stimulus["texts"]])


@dataclass(frozen=True)
class Series:
    """One stimulus at one setting. It has a sample for each score, seed and permutation."""

    key: str
    stimulus: int  # its position in the run's list of stimuli
    fields: dict[str, Any]


def method_of(study: dict[str, Any]) -> dict[str, Any]:
    method = {key: study[key] for key in METHOD}
    return method | {key: sorted(method[key]) for key in ("budgets", "versions")}


def series_at(
    study: dict[str, Any], data: dict[str, Any], model: ModelInfo, layer: int
) -> Iterator[Series]:
    method = digest(method_of(study))
    for position, stimulus in enumerate(data["stimuli"]):
        states = states_key(model, stimulus)
        for attention, span, control in product(
            study["attention"], stimulus["spans"], study["controls"]
        ):
            fields = {
                "states": states,
                "layer": layer,
                "pool": stimulus["pool"],
                "attention": attention,
                "span": span,
                "labels": stimulus["spans"][span],
                "weights": None if span == "entire" else list(study["span_weights"]),
                "control": control,
                "method": method,
            }
            yield Series(digest(fields), position, fields)
