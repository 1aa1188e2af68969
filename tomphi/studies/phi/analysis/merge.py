"""Aggregation: one model and layer at a time, into results.h5 and the tables."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tomphi.network.limits import REASONS
from tomphi.runs import hdf5
from tomphi.runs.manifest import Run, provenance_of
from tomphi.runs.protocol import Missing
from tomphi.studies.phi.analysis import cases, comparisons, results_file
from tomphi.studies.phi.analysis.permutation import Tests
from tomphi.studies.phi.corpus.scoring.scale import Scale, plain
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stages.samples.gather import Gatherer, Layer
from tomphi.studies.phi.stored_inputs import PHI
from tomphi.tables.write import write_csv


def _labels(gatherer: Gatherer) -> dict[str, list[Any]]:
    """The values of each text column of the samples, which store positions in these lists."""
    score_names = Scale.of(gatherer.data["corpus"]).labels
    labels = {"score": list(score_names)} if score_names else {}
    return labels | {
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
    responses = pd.concat(frames, ignore_index=True)
    if rows := [row for stimulus in gatherer.data["stimuli"] for row in stimulus.get("rows", [])]:
        responses["row"] = rows
    return responses


def _provenance(gatherer: Gatherer, missing: Missing) -> dict[str, Any]:
    manifest = gatherer.run.manifest
    return provenance_of(manifest, manifest.fingerprint) | {
        "corpus": gatherer.data["corpus"],
        "packages": sorted(gatherer.packages | gatherer.extraction_packages()),
        "phi_cpu_seconds": sum(gatherer.cpu_seconds.values()),
        "missing": missing,
    }


def _write(gatherer: Gatherer, missing: Missing, file: h5py.File) -> None:
    tests = Tests(gatherer)
    for number, (label, model) in enumerate(gatherer.run.manifest.models.items()):
        for depth in gatherer.data["layers"][label]:
            layer = gatherer.gather(model, depth)
            results_file.append_samples(file, _rows(gatherer, layer, number, depth))
            tests.add(layer, depth)
    results_file.write_labels(file, _labels(gatherer))
    criteria = pd.DataFrame(tests.criteria).assign(partial=bool(missing))
    tables = {
        "criteria": criteria[cases.ordered(criteria.columns)],
        "responses": _responses(gatherer),
    }
    if tests.pairs:
        tables["pairs"] = pd.concat(tests.pairs, ignore_index=True)
    if tests.with_shuffles:
        tables["measures"] = tests.measures()
        tables["calibrated"] = tests.calibrated(tables["measures"])
        tables["signal"] = tests.signal()
        file["null/effect"] = tests.null_effects()
        file["null/size"] = tests.null_sizes()
        file["null/meets_criteria"] = tests.null_meets_criteria()
    compared = comparisons.table(gatherer.study, gatherer.run.manifest.models, tests.by_stimulus)
    if len(compared):
        tables["comparisons"] = compared
    for name, table in tables.items():
        results_file.write_table(file, name, table)
    results_file.write_provenance(file, _provenance(gatherer, missing))


def merge(run: Run, study: PhiStudy, missing: Missing, into: Path) -> None:
    """Write results.h5 and the CSV files `into` a folder, without the `missing` shards."""
    path = into / results_file.FILE
    with threadpool_limits(1), hdf5.streaming(path, run.manifest.fingerprint) as file:
        _write(Gatherer(run, study, missing.get(PHI, [])), missing, file)
    for name, table in results_file.load_tables(into).frames.items():
        if name != "responses":
            write_csv(table, into / f"{name}.csv")
