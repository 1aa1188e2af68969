"""The user's arrays as a run keeps them: a file for each stimulus, in place of extraction."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tomphi.models.catalog import ARRAYS, ModelInfo
from tomphi.runs.stored import digest
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.sources.activations import store
from tomphi.studies.phi.stages.extract.plan import check_size
from tomphi.studies.phi.stored_inputs import StimulusEntry

if TYPE_CHECKING:
    import h5py

    from tomphi.studies.phi.corpus.arrays import GivenArrays

Held = dict[int, list[int] | None]  # by layer, the dimensions to store; None is all


def stand_ins(study: PhiStudy, arrays: "GivenArrays") -> dict[str, ModelInfo]:
    """What takes the place of the models in the grid."""
    return {
        spec.label: ModelInfo(
            name=spec.name,
            label=spec.label,
            revision=ARRAYS,
            quantization=None,
            dtype="as given",
            depth=arrays.layers - 1,
            width=arrays.width,
            context=None,
            parameters=0,
        )
        for spec in study.studied
    }


def _write(arrays: "GivenArrays", rows: list[int], held: Held, out: "h5py.File") -> None:
    series: dict[int, list[np.ndarray]] = {layer: [] for layer in held}
    means: dict[int, list[np.ndarray]] = {layer: [] for layer in held}
    for row in rows:
        array = arrays[row]
        for layer, dimensions in held.items():
            series[layer].append(array[layer][:, dimensions or slice(None)].copy())
            means[layer].append(array[layer].mean(axis=0, dtype=np.float64).astype(array.dtype))
    for layer, dimensions in held.items():
        store(out, layer, series.pop(layer), means.pop(layer), dimensions)


def file_of(
    arrays: "GivenArrays", stimulus: StimulusEntry, held: Held
) -> tuple[str, "Callable[[h5py.File], None]"]:
    """Its digest, and what writes it."""
    by_digest = {arrays.digests[row]: row for row in stimulus["rows"]}
    rows = [by_digest[name] for name in sorted(by_digest)]
    tokens = sum(len(arrays.marks[row]) for row in rows)
    columns = sum(len(dimensions) if dimensions else arrays.width for dimensions in held.values())
    check_size(4 * (tokens * columns + len(rows) * len(held) * arrays.width), stimulus)
    return digest([stimulus["texts"], list(held.items())]), partial(_write, arrays, rows, held)
