"""Aggregation: one model and layer at a time, into results.h5 and the three tables."""

from collections.abc import Iterable
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tomphi.network.method import REASONS
from tomphi.runs import hdf5
from tomphi.runs.manifest import Run, package_versions
from tomphi.runs.protocol import Missing
from tomphi.stats import calibration
from tomphi.stats.criteria import seed_means
from tomphi.studies.phi import cases, stored
from tomphi.studies.phi.grid import PHI
from tomphi.studies.phi.samples.columns import Table
from tomphi.studies.phi.samples.compute import responses_of
from tomphi.studies.phi.samples.gather import Gatherer, Layer
from tomphi.studies.phi.settings import PhiStudy
from tomphi.tables import write_csv

MANY_LABELLINGS = 10**9  # where their count stops


def _labels(gatherer: Gatherer) -> dict[str, list[Any]]:
    """The values of each text column of the samples, which store positions in these lists."""
    return {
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
        "score": np.array(scores, dtype=np.int64)[cell],
        **{name: values[layer.planned] for name, values in layer.samples.items()},
        "order": np.concatenate([np.empty(0, int), *orders]).astype(np.int32),
    }


class _Case:
    """One setting and one comparison of scores. Of each shuffle it keeps only a few means."""

    def __init__(self, at: tuple[int, ...], analysis: cases.Analysis, versions: list[str]) -> None:
        self.at, self.analysis = at, analysis
        self.means: dict[str, list[np.ndarray]] = {version: [] for version in versions}
        self.met: dict[str, list[bool]] = {version: [] for version in versions}

    def metrics(self, table: Table, *permutation: int) -> cases.Metrics:
        place = (*permutation, *self.at)
        return {name: self.analysis.select(values[place]) for name, values in table.items()}

    def add(self, draws: list[cases.Metrics], shuffled: bool) -> None:
        for version, means in self.means.items():
            means.append(seed_means(np.array([one[cases.scalar(version)] for one in draws])))
            self.met[version] += [cases.meets_all(one, version) for one in draws if shuffled]

    def effects(self) -> list[calibration.Effect]:
        return [calibration.effect(np.concatenate(own)[..., None]) for own in self.means.values()]

    def labellings(self, of_cells: np.ndarray) -> list[float]:
        """The distinct shuffles of the stimuli that are valid with the real scores."""
        valid = [~np.isnan(own[0][0]).any(axis=1) for own in self.means.values()]
        counts = (prod(of_cells[self.analysis.cells[own, 0]].tolist()) for own in valid)
        return [min(count, MANY_LABELLINGS) for count in counts]


class _Cases:
    """The criteria of each case, and its effect under every permutation."""

    def __init__(self, gatherer: Gatherer) -> None:
        self.axes, self.versions = [*gatherer.axes.values()], list(gatherer.recipe.versions)
        self.analyses = list(cases.analyses(gatherer.cells))
        self.rows: list[dict[str, Any]] = []
        self.effects: list[calibration.Effect] = []
        self.met: list[np.ndarray] = []
        self.labellings: list[float] = []
        pools = map(responses_of, gatherer.pools)
        self._ways = np.array([one.labellings for one in pools for _ in one.levels], dtype=object)

    def add(self, layer: Layer, depth: int, shuffles: Iterable[Table]) -> None:
        own = [
            _Case(at, analysis, self.versions)
            for at, analysis in product(np.ndindex(*map(len, self.axes)), self.analyses)
            if layer.planned[at][0, analysis.task_cells].any()
        ]
        for case in own:
            setting = [axis[i] for axis, i in zip(self.axes, case.at, strict=True)]
            names = [layer.model.label, depth, *setting, case.analysis.task, case.analysis.name]
            observed = case.metrics(layer.samples)
            for row in cases.evaluate(observed, case.analysis.scores, self.versions):
                self.rows.append(dict(zip(cases.CASE, names, strict=False)) | row)
            case.add([observed], shuffled=False)
        for block, case in ((block, case) for block in shuffles for case in own):
            case.add([case.metrics(block, k) for k in range(len(block["reason"]))], shuffled=True)
        for case in own:
            self.effects += case.effects()
            self.labellings += case.labellings(self._ways)
            self.met += [np.array(met, dtype=bool) for met in case.met.values()]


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


def _provenance(gatherer: Gatherer, missing: Missing) -> dict[str, Any]:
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


def _write(gatherer: Gatherer, missing: Missing, file: h5py.File) -> None:
    found = _Cases(gatherer)
    # A permutation test on whichever shuffles happened to finish would not be one.
    calibrate = bool(gatherer.study.permutations) and gatherer.whole
    for number, (label, model) in enumerate(gatherer.run.manifest.models.items()):
        for depth in gatherer.data["layers"][label]:
            layer = gatherer.gather(model, depth)
            stored.append_samples(file, _rows(gatherer, layer, number, depth))
            found.add(layer, depth, gatherer.shuffles(layer) if calibrate else [])
    stored.write_labels(file, _labels(gatherer))
    criteria = pd.DataFrame(found.rows).assign(partial=bool(missing))
    stored.write_table(file, "criteria", criteria[cases.ordered(criteria.columns)])
    stored.write_table(file, "responses", _responses(gatherer))
    if calibrate:
        met, named = (
            np.array(found.met),
            criteria[[*cases.CASE, "criteria_met", "criterion3_grouped"]],
        )
        table = calibration.table(named, found.effects, met, found.labellings)
        stored.write_table(file, "calibrated", table)
        file["null/effect"] = np.array([effect.net for effect in found.effects])
        file["null/meets_criteria"] = met
    stored.write_provenance(file, _provenance(gatherer, missing))


def merge(run: Run, study: PhiStudy, missing: Missing, into: Path) -> None:
    with threadpool_limits(1), hdf5.streaming(into / stored.FILE, run.manifest.fingerprint) as file:
        _write(Gatherer(run, study, missing.get(PHI, [])), missing, file)
    for name, table in stored.load_results(into).tables.items():
        if name != "responses":
            write_csv(table, into / f"{name}.csv")
