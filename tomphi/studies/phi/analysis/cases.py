"""Cases: which scores are compared, and a row of results for each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tomphi.iit.limits import TAGS
from tomphi.stats import criteria
from tomphi.stats.contrast import Contrast
from tomphi.stats.criteria import MET, NOT_APPLICABLE, NOT_TESTABLE
from tomphi.studies.phi.corpus.scoring.scale import Scale

SETTING = ["model", "layer", "span", "attention", "control"]
CASE = [*SETTING, "task", "analysis", "version"]
CRITERIA = ["criterion1", "criterion2", "criterion3"]
BASELINES = ["span_representation", "tokens", "response_length"]
PAPERS = Contrast()  # a slope, in the stimuli that have every score
Metrics = dict[str, np.ndarray]  # each (stimuli, scores, seeds[, features])


def scalar(version: str) -> str:
    return f"phi{TAGS[version]}"


def vector(version: str) -> str:
    return f"vector{TAGS[version]}"


@dataclass(frozen=True)
class Analysis:
    task: str
    scores: list[float]
    cells: np.ndarray  # (stimuli, scores): positions in the list of cells, or -1 for a gap
    task_cells: list[int]
    contrast: Contrast = PAPERS

    @property
    def name(self) -> str:
        return f"{len(self.scores)} {'scores' if self.contrast.ordered else 'conditions'}"

    def select(self, values: np.ndarray) -> np.ndarray:
        """From (seeds, cells, ...) to this analysis's (stimuli, scores, seeds, ...)."""
        return self.select_each(values[None])[0]

    def select_each(self, values: np.ndarray) -> np.ndarray:
        """The same behind a first axis. A gap is as an invalid sample."""
        found = values[:, :, self.cells]
        if self.contrast.gaps:
            found[:, :, self.cells < 0] = np.nan if found.dtype.kind == "f" else 0
        return np.moveaxis(found, 1, 3)


def analyses(cells: list[tuple[str, str, float]], scale: Scale | None = None) -> Iterator[Analysis]:
    """On the paper's scale: each task's two highest scores and, where it has more, all of them.

    Each of those takes the stimuli that have all the scores that it compares. On any other scale
    a task has one analysis, of all its scores and stimuli.
    """
    tasks: dict[str, dict[str, dict[float, int]]] = {}
    for position, (task, stimulus, score) in enumerate(cells):
        tasks.setdefault(task, {}).setdefault(stimulus, {})[score] = position
    for task, stimuli in tasks.items():
        levels = sorted({score for own in stimuli.values() for score in own})
        every = [position for own in stimuli.values() for position in own.values()]
        if scale and not scale.is_papers(levels):
            rows = [[own.get(score, -1) for score in levels] for own in stimuli.values()]
            contrast = Contrast(len(levels), scale.ordered, gaps=True)
            yield Analysis(task, levels, np.array(rows), every, contrast)
            continue
        for scores in [levels[-2:], levels][: 1 + (len(levels) > 2)]:
            rows = [[own[s] for s in scores] for own in stimuli.values() if set(scores) <= set(own)]
            yield Analysis(task, scores, np.array(rows, dtype=int).reshape(-1, len(scores)), every)


def ordered(columns: Iterable[str]) -> list[str]:
    """The columns of criteria.csv, with those of each pair of scores beside their own test."""
    names = list(columns)
    pairwise = sorted(name for name in names if re.search(r"_\dv\d$", name))
    rest = [name for name in names if name not in pairwise]
    return [n for name in rest for n in [name, *(p for p in pairwise if p[:-4] == name)]]


def applicable(cases: pd.DataFrame) -> int:
    """How many of the criteria a study's cases can meet."""
    return 2 if (cases["criterion1"] == NOT_APPLICABLE).any() else 3


def fully_tested(cases: pd.DataFrame) -> pd.Series:
    """Whether every criterion that applies could be tested."""
    return (cases[CRITERIA] != NOT_TESTABLE).all(axis=1)


def ranked(cases: pd.DataFrame) -> pd.DataFrame:
    """The strongest first."""
    order = {"p_familywise": True, "criteria_met": False, "p": True, "p_rank_sum": True}
    order = {name: rising for name, rising in order.items() if name in cases}
    return cases.sort_values(list(order), ascending=list(order.values()), kind="stable")


def joined(criteria: pd.DataFrame, calibrated: pd.DataFrame | None) -> pd.DataFrame:
    """Both tables of cases as one."""
    if calibrated is None:
        return criteria
    return criteria.join(calibrated.drop(columns=criteria.columns, errors="ignore"))


def _auc(metrics: Metrics, name: str, valid: np.ndarray, grouped: bool) -> tuple[float, float]:
    aucs = criteria.cross_validated(metrics[name], valid, grouped)
    return (float(aucs.mean()), float(aucs.std())) if len(aucs) else (np.nan, np.nan)


def _pairwise(prefix: str, scores: list[float], p: list[float]) -> dict[str, float]:
    pairs = criteria.score_pairs(len(scores))
    named = {f"{prefix}_{scores[a]:g}v{scores[b]:g}": p[i] for i, (a, b) in enumerate(pairs)}
    return {prefix: max(p), **named}


def evaluate(
    metrics: Metrics, scores: list[float], versions: list[str], contrast: Contrast = PAPERS
) -> list[dict[str, Any]]:
    """The three criteria for each version, and criterion 3 again without leakage."""
    paired = [] if contrast.gaps else scores  # other scales have pairs.csv
    valid = ~np.isnan(metrics[scalar(versions[0])])
    span = _auc(metrics, "span_representation", valid, False)
    baselines = {name: _auc(metrics, name, valid, True) for name in BASELINES}
    rows = []
    for version in versions:
        phi = metrics[scalar(version)]
        first = criteria.ordering(phi, contrast.gaps)
        second, p = criteria.separation(phi)
        own = {"phi": scalar(version), "vector": vector(version)}
        plain = {key: _auc(metrics, name, valid, False) for key, name in own.items()}
        grouped = {key: _auc(metrics, name, valid, True) for key, name in own.items()}
        third = criteria.outperforms([auc for auc, _ in plain.values()], [span[0]])
        verdicts = [first.verdict if contrast.ordered else NOT_APPLICABLE, second, third]
        row = {
            "version": version,
            "scores": " ".join(f"{score:g}" for score in scores),
            **dict(zip(CRITERIA, verdicts, strict=True)),
            "criteria_met": verdicts.count(MET),
            "criterion3_grouped": criteria.outperforms(
                [auc for auc, _ in grouped.values()], [0.5, *(auc for auc, _ in baselines.values())]
            ),
            "samples": int(valid.sum()),
            "stimuli": len(first.means),
            "good_stimuli": first.good if contrast.ordered else np.nan,
            "total_stimuli": first.total,
            **_pairwise("p_signed_rank", paired, first.p() if contrast.ordered else [np.nan]),
            **_pairwise("p_rank_sum", paired, p),
        }
        for prefix, aucs in (
            ("auc", plain | {"span_representation": span}),
            ("grouped_auc", grouped | baselines),
        ):
            for name, (mean, deviation) in aucs.items():
                row |= {f"{prefix}_{name}": mean, f"{prefix}_{name}_sd": deviation}
        rows.append(row)
    return rows


def integration(metrics: Metrics, version: str, contrast: Contrast = PAPERS) -> dict[str, float]:
    """IIT 4.0's range over ties and its share of φ_s = 0, averaged as `mean_phi` is."""
    names = {"mean_phi_min": "phi_min", "mean_phi_max": "phi_max", "phi_s_zero": "phi_s_zero"}
    found = {name: metrics.get(column + TAGS[version]) for name, column in names.items()}
    return {name: np.nan if own is None else level(own, contrast) for name, own in found.items()}


def level(values: np.ndarray, contrast: Contrast = PAPERS) -> float:
    """The mean of (stimuli, scores, seeds), over the stimuli that count."""
    return float(criteria.seed_means(contrast.level(criteria.seed_means(values))))


def prediction(metrics: Metrics, version: str) -> str:
    """Criterion 3's verdict alone."""
    names = [scalar(version), vector(version), "span_representation"]
    aucs = [_auc(metrics, name, ~np.isnan(metrics[names[0]]), False)[0] for name in names]
    return criteria.outperforms(aucs[:2], aucs[2:])


def meets_all(metrics: Metrics, version: str, contrast: Contrast = PAPERS) -> bool:
    """Whether a case meets every criterion that applies, computing no more than it must."""
    phi = metrics[scalar(version)]
    return (
        (not contrast.ordered or criteria.ordering(phi, contrast.gaps).verdict == MET)
        and criteria.separation(phi)[0] == MET
        and prediction(metrics, version) == MET
    )
