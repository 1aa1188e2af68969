"""A run's stored states, given back to the user."""

from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from tomphi.errors import InputError
from tomphi.studies.phi.followup.inspection import run_of
from tomphi.studies.phi.stages.extract.states import open_states, stored_rows
from tomphi.studies.phi.stages.grid import series_at
from tomphi.studies.phi.stored_inputs import Data
from tomphi.studies.phi.tables import Tables


def _one_of(name: str, given: Any, known: Sequence[Any], default: Sequence[Any]) -> Any:
    if given is None and len(default) == 1:
        return default[0]
    if given not in known:
        raise InputError(f"{name}: name one of {', '.join(map(repr, known))}; not {given!r:.40}")
    return known[known.index(given)]


def states(tables: Tables, rows: list[Any], layer: Any, model: Any) -> list[np.ndarray]:
    """For these rows of the responses, whole: before any window, directions or choice of nodes.

    Attended states are those of the study's first mode of attention, and its first span.
    """
    run, study = run_of(tables), tables.study
    if not (study.attends or study.keep_states):
        raise InputError(
            f"{run.folder} stores only the dimensions that it needs; run it with keep_states = true"
        )
    data: Data = run.input(run.manifest.data)
    label = _one_of("model", model, list(data["layers"]), [spec.label for spec in study.studied])
    layer = _one_of("layer", layer, data["layers"][label], data["layers"][label])
    responses = tables.responses
    in_pool = responses.groupby(["task", "stimulus"], sort=False).cumcount()
    by_stimulus = defaultdict(list)
    for row in rows:
        if not (isinstance(row, Integral) and row in responses.index):
            raise InputError(f"the responses are rows 0 to {len(responses) - 1:,}, not {row!r:.40}")
        by_stimulus[responses.at[row, "task"], responses.at[row, "stimulus"]].append(row)
    arrays = {}
    for series in series_at(study, data, run.manifest.models[label], layer, run.manifest.versions):
        stimulus = data["stimuli"][series.stimulus]
        if wanted := by_stimulus.pop((stimulus["task"], stimulus["stimulus"]), []):
            stored = stored_rows(run.input(stimulus["pool"]))
            with open_states(run, series.fields) as source:
                segments = source.segments(series.fields, [stored[in_pool[row]] for row in wanted])
                for number, row in enumerate(wanted):
                    joined = segments.join(np.array([number]))
                    arrays[row] = np.ascontiguousarray(joined.series(joined.dimensions))
    if by_stimulus:
        raise InputError(f"stimulus {min(by_stimulus)[1]!r} has none of the study's spans")
    return [arrays[row] for row in rows]
