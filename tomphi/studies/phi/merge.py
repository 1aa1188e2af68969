"""Aggregation: one model and layer at a time, into results.h5 and the three tables."""

from itertools import product
from typing import Any

import h5py
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tomphi import atomic
from tomphi.errors import RunError
from tomphi.network.search import REASONS
from tomphi.runs.manifest import Run, package_versions
from tomphi.stats import calibration
from tomphi.studies.phi import cases, stored
from tomphi.studies.phi.findings import findings
from tomphi.studies.phi.samples.gather import Gatherer, Layer
from tomphi.tables import write_csv

NOT_COMPUTED = list(REASONS).index("not_computed")


def _labels(gatherer: Gatherer) -> dict[str, list[Any]]:
    """The values of each text column of the samples, which store positions in these lists."""
    return {
        "model": list(gatherer.run.manifest.models),
        "span": gatherer.data["spans"],
        "attention": gatherer.study["attention"],
        "control": gatherer.study["controls"],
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
        "seed": np.array(gatherer.study["seeds"])[seed],
        "task": pd.Index(labels["task"]).get_indexer(tasks)[cell],
        "stimulus": pd.Index(labels["stimulus"]).get_indexer(stimuli)[cell],
        "score": np.array(scores, dtype=np.int64)[cell],
        **{name: values[layer.planned] for name, values in layer.samples.items()},
        "order": np.concatenate([np.empty(0, int), *orders]).astype(np.int32),
    }


class _Cases:
    """The criteria of each case, and its effect under every permutation."""

    def __init__(self, gatherer: Gatherer) -> None:
        self.study, self.spans = gatherer.study, gatherer.data["spans"]
        self.analyses = list(cases.analyses(gatherer.cells))
        self.rows: list[dict[str, Any]] = []
        self.effects: list[calibration.Effect] = []
        self.met: list[list[bool]] = []

    def add(self, layer: Layer, model: str, depth: int, calibrate: bool) -> None:
        versions = sorted(self.study["versions"])
        axes = [self.spans, self.study["attention"], self.study["controls"]]
        names = [*layer.shuffled, *cases.BASELINES]
        for at, analysis in product(np.ndindex(*map(len, axes)), self.analyses):
            planned = layer.planned[at][0]
            if not any(planned[cell] for cell in analysis.task_cells):
                continue
            setting = [model, depth, *(axis[i] for axis, i in zip(axes, at, strict=True))]
            case = dict(zip(cases.CASE, [*setting, analysis.task, analysis.name], strict=False))
            observed = {n: analysis.select(layer.samples[n][at]) for n in names}
            rows = cases.evaluate(observed, analysis.scores, versions)
            self.rows += [case | row for row in rows]
            if calibrate:
                shuffles = [
                    {n: analysis.select(values[(k, *at)]) for n, values in layer.shuffled.items()}
                    for k in range(self.study["permutations"])
                ]
                for version in versions:
                    phi = [metrics[cases.scalar(version)] for metrics in [observed, *shuffles]]
                    self.effects.append(calibration.effect(np.array(phi)))
                    self.met.append([cases.meets_all(metrics, version) for metrics in shuffles])


def _responses(gatherer: Gatherer) -> pd.DataFrame:
    frames = [
        pd.DataFrame(
            {
                "task": pool["identity"][0],
                "stimulus": pool["identity"][1],
                "response": pool["responses"],
                "score": pool["scores"],
                "augmented": np.array(pool["origin"]) != np.arange(len(pool["origin"])),
            }
        )
        for pool in gatherer.pools
    ]
    return pd.concat(frames, ignore_index=True)


def _provenance(gatherer: Gatherer, missing: dict[str, list[int]]) -> dict[str, Any]:
    manifest = gatherer.run.manifest
    here = {" ".join(pair) for pair in package_versions().items()}
    return {
        "study": manifest.study,
        "fingerprint": manifest.fingerprint,
        "input_hashes": manifest.input_hashes,
        "models": {label: vars(model) for label, model in manifest.models.items()},
        "corpus": gatherer.data["corpus"],
        "packages": sorted(gatherer.packages | gatherer.extraction_packages() | here),
        "phi_cpu_seconds": sum(gatherer.cpu_seconds.values()),
        "missing": missing,
    }


def _write(run: Run, missing: dict[str, list[int]], file: h5py.File) -> None:
    gatherer = Gatherer(run, missing.get("phi", []))
    found = _Cases(gatherer)
    # A permutation test on whichever shuffles happened to finish would not be one.
    calibrate = bool(gatherer.study["permutations"]) and "phi" not in missing
    for number, (label, model) in enumerate(run.manifest.models.items()):
        for depth in gatherer.data["layers"][label]:
            layer = gatherer.gather(model, depth)
            reasons = [layer.samples["reason"][None], layer.shuffled["reason"]]
            gaps = any((r[:, layer.planned] == NOT_COMPUTED).any() for r in reasons)
            if gaps and "phi" not in missing:
                raise RunError(f"{run.manifest_path}: no shard holds some samples of {label}")
            stored.append_samples(file, _rows(gatherer, layer, number, depth))
            found.add(layer, label, depth, calibrate)
    stored.write_labels(file, _labels(gatherer))
    criteria = pd.DataFrame(found.rows).assign(partial=bool(missing))
    stored.write_table(file, "criteria", criteria[cases.ordered(criteria.columns)])
    stored.write_table(file, "responses", _responses(gatherer))
    if calibrate:
        met = np.array(found.met)
        stored.write_table(file, "calibrated", calibration.table(criteria, found.effects, met))
        file["null/effect"] = np.array([effect.net for effect in found.effects])
        file["null/meets_criteria"] = met
    stored.write_provenance(file, _provenance(gatherer, missing))


def merge(run: Run, missing: dict[str, list[int]]) -> list[str]:
    with (
        threadpool_limits(1),
        atomic.replacing(run.folder / "results.h5") as temporary,
        stored.creating(temporary) as file,
    ):
        _write(run, missing, file)
    results = stored.load_results(run.folder)
    write_csv(results.samples, run.folder / "samples.csv")
    write_csv(results.criteria, run.folder / "criteria.csv")
    if results.calibrated is None:
        (run.folder / "calibrated.csv").unlink(missing_ok=True)
    else:
        write_csv(results.calibrated, run.folder / "calibrated.csv")
    return findings(results)
