"""Aggregation: one model and layer at a time, into results.h5 and the tables."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tomphi.network.method import REASONS
from tomphi.runs import hdf5
from tomphi.runs.manifest import Run, provenance_of
from tomphi.runs.protocol import Missing
from tomphi.studies.phi.analysis import cases, comparisons, results_file
from tomphi.studies.phi.analysis.permutation import Tested
from tomphi.studies.phi.corpus.scoring.scale import Scale, plain
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stages.grid import PHI
from tomphi.studies.phi.stages.samples.gather import Gatherer, Layer
from tomphi.tables.write import write_csv


def _labels(gatherer: Gatherer) -> dict[str, list[Any]]:
    """The values of each text column of the samples, which store positions in these lists."""
    named = Scale.of(gatherer.data["corpus"]).labels
    return {
        **({"score": list(named)} if named else {}),
        "model": list(gatherer.run.manifest.models),
        **gatherer.axes,
        "task": list(dict.fromkeys(cell[0] for cell in gatherer.cells)),
        "stimulus": list(dict.fromkeys(cell[1] for cell in gatherer.cells)),
        "reason": list(REASONS),
    }


def _rows(gatherer: Gatherer, layer: Layer, model: int, depth: int) -> dict[str, np.ndarray]:
    labels = _labels(gatherer)
    span, attention, control, seed, cell = np.nonzero(layer.planned)
    tasks, stimuli, scores = zip(*gatherer.cells, strict=True)
    orders = [order for order in layer.orders[layer.planned] if order is not None]
    return {
        "model": np.full(len(cell), model),
        "layer": np.full(len(cell), depth),
        "span": span,
        "attention": attention,
        "control": control,
        "seed": np.array(gatherer.study.seeds)[seed],
        "task": pd.Index(labels["task"]).get_indexer(tasks)[cell],
        "stimulus": pd.Index(labels["stimulus"]).get_indexer(stimuli)[cell],
        "score": np.array(list(map(plain, scores)))[cell],
        **{name: values[layer.planned] for name, values in layer.samples.items()},
        "order": np.concatenate([np.empty(0, int), *orders]).astype(np.int32),
    }


def _responses(gatherer: Gatherer) -> pd.DataFrame:
    scale = Scale.of(gatherer.data["corpus"])
    frames = [
        pd.DataFrame(
            {
                "task": pool["identity"][0],
                "stimulus": pool["identity"][1],
                "response": pool["responses"],
                "score": list(map(scale.shown, pool["scores"])) if scale.labels else pool["scores"],
                "augmented": np.array(pool["origin"]) != np.arange(len(pool["origin"])),
            }
        )
        for pool in gatherer.pools
    ]
    return pd.concat(frames, ignore_index=True)


def _provenance(gatherer: Gatherer, missing: Missing) -> dict[str, Any]:
    manifest = gatherer.run.manifest
    return provenance_of(manifest, manifest.fingerprint) | {
        "corpus": gatherer.data["corpus"],
        "packages": sorted(gatherer.packages | gatherer.extraction_packages()),
        "phi_cpu_seconds": sum(gatherer.cpu_seconds.values()),
        "missing": missing,
    }


def _write(gatherer: Gatherer, missing: Missing, file: h5py.File) -> None:
    found = Tested(gatherer)
    for number, (label, model) in enumerate(gatherer.run.manifest.models.items()):
        for depth in gatherer.data["layers"][label]:
            layer = gatherer.gather(model, depth)
            results_file.append_samples(file, _rows(gatherer, layer, number, depth))
            found.add(layer, depth)
    results_file.write_labels(file, _labels(gatherer))
    criteria = pd.DataFrame(found.rows).assign(partial=bool(missing))
    results_file.write_table(file, "criteria", criteria[cases.ordered(criteria.columns)])
    results_file.write_table(file, "responses", _responses(gatherer))
    if found.pairs:
        results_file.write_table(file, "pairs", pd.DataFrame(found.pairs))
    if found.calibrate:
        results_file.write_table(file, "calibrated", found.calibrated())
        results_file.write_table(file, "signal", found.signal())
        file["null/effect"] = np.array([effect.net for effect in found.effects])
        file["null/meets_criteria"] = np.array(found.met)
    compared = comparisons.table(gatherer.study, gatherer.run.manifest.models, found.by_stimulus)
    if len(compared):
        results_file.write_table(file, "comparisons", compared)
    results_file.write_provenance(file, _provenance(gatherer, missing))


def merge(run: Run, study: PhiStudy, missing: Missing, into: Path) -> None:
    with (
        threadpool_limits(1),
        hdf5.streaming(into / results_file.FILE, run.manifest.fingerprint) as file,
    ):
        _write(Gatherer(run, study, missing.get(PHI, [])), missing, file)
    for name, table in results_file.load_results(into).tables.items():
        if name != "responses":
            write_csv(table, into / f"{name}.csv")
