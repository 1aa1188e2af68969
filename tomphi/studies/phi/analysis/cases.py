"""Cases: which scores are compared, and a row of results for each."""

import re
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tomphi.iit.limits import TAGS
from tomphi.measures.catalog import PHI
from tomphi.stats import criteria
from tomphi.stats.contrast import Contrast
from tomphi.stats.criteria import MET, NOT_APPLICABLE, NOT_TESTABLE
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.settings import UNATTENDED

SETTING = ["model", "layer", "span", "attention", "control"]
CASE = [*SETTING, "task", "analysis", "version"]
CRITERIA = ["criterion1", "criterion2", "criterion3"]
COUNTED = [*CRITERIA, "criterion3_grouped"]  # each has a chance level
BASELINES = ["span_representation", "tokens", "response_length"]
PAPERS = Contrast()  # a slope, in the stimuli that have every score
NUMBERS = Scale()  # scores that are ordered numbers
Metrics = dict[str, np.ndarray]  # each (stimuli, scores, seeds[, features])


def setting_name(span: str, attention: str, control: str) -> str:
    """For a reader. Only the attended source has spans and modes of attention."""
    return control if attention == UNATTENDED else f"{span}, {attention}, {control}"


def case_name(case: Any) -> str:
    """From a row with the columns of `CASE`, but for its version."""
    setting = setting_name(case["span"], case["attention"], case["control"])
    return f"{case['model']}, layer {case['layer']}, {setting}, {case['task']} ({case['analysis']})"


def vector(version: str) -> str:
    """The name of Φ's vector under a version of IIT."""
    return f"vector{TAGS[version]}"


def analysis_name(scores: Sized, ordered: bool) -> str:
    """What the tables' column `analysis` calls a comparison of these scores."""
    return f"{len(scores)} {'scores' if ordered else 'conditions'}"


def compared_scores(levels: list[Any], scale: Scale) -> list[list[Any]]:
    """The comparisons that a task with these rising `levels` gets.

    On the paper's scale: its two highest scores and, where it has more, all of them. On any other
    scale there is one, of all its scores.
    """
    if scale.is_papers(levels) and len(levels) > 2:
        return [levels[-2:], levels]
    return [levels]


@dataclass(frozen=True)
class Analysis:
    """One comparison of scores within one task."""

    task: str
    scores: list[float]
    cells: np.ndarray  # (stimuli, scores): positions in the list of cells, or -1 for a gap
    task_cells: list[int]
    contrast: Contrast = PAPERS

    @property
    def name(self) -> str:
        return analysis_name(self.scores, self.contrast.ordered)

    def select(self, values: np.ndarray) -> np.ndarray:
        """From (draws, seeds, cells, ...) to (draws, stimuli, scores, seeds, ...).

        A gap is as an invalid sample.
        """
        selected = values[:, :, self.cells]
        if self.contrast.gaps:
            selected[:, :, self.cells < 0] = np.nan if selected.dtype.kind == "f" else 0
        return np.moveaxis(selected, 1, 3)


def analyses(cells: list[tuple[str, str, float]], scale: Scale = NUMBERS) -> Iterator[Analysis]:
    """Every task's comparisons, from each cell's task, stimulus and score.

    On the paper's scale, one takes only the stimuli that have all the scores that it compares.
    """
    tasks: dict[str, dict[str, dict[float, int]]] = {}
    for position, (task, stimulus, score) in enumerate(cells):
        tasks.setdefault(task, {}).setdefault(stimulus, {})[score] = position
    for task, stimuli in tasks.items():
        by_score = list(stimuli.values())  # for each stimulus, its cells' positions
        levels = sorted({score for positions in by_score for score in positions})
        task_cells = [position for positions in by_score for position in positions.values()]
        contrast = PAPERS
        if not scale.is_papers(levels):
            contrast = Contrast(len(levels), scale.ordered, gaps=True)
        for scores in compared_scores(levels, scale):
            rows = [
                [positions.get(score, -1) for score in scores]
                for positions in by_score
                if contrast.gaps or set(scores) <= set(positions)
            ]
            grid = np.array(rows, dtype=int).reshape(-1, len(scores))
            yield Analysis(task, scores, grid, task_cells, contrast)


def ordered(columns: Iterable[str]) -> list[str]:
    """The columns of criteria.csv, with those of each pair of scores beside their own test."""
    names = list(columns)
    pairwise = sorted(name for name in names if re.search(r"_\dv\d$", name))
    in_order = []
    for name in names:
        if name not in pairwise:
            in_order += [name, *(pair for pair in pairwise if pair.rpartition("_")[0] == name)]
    return in_order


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
    metrics: Metrics, scores: list[float], versions: Sequence[str], contrast: Contrast = PAPERS
) -> list[dict[str, Any]]:
    """For each version, a row: the three criteria, and the third without leakage."""
    paired = [] if contrast.gaps else scores  # other scales have pairs.csv
    valid = ~np.isnan(metrics[PHI.column(versions[0])])
    span = _auc(metrics, "span_representation", valid, grouped=False)
    baselines = {name: _auc(metrics, name, valid, grouped=True) for name in BASELINES}
    rows = []
    for version in versions:
        phi = metrics[PHI.column(version)]
        ordering = criteria.ordering(phi, contrast.gaps)
        separation, p = criteria.separation(phi)
        columns = {"phi": PHI.column(version), "vector": vector(version)}
        plain = {key: _auc(metrics, name, valid, grouped=False) for key, name in columns.items()}
        grouped = {key: _auc(metrics, name, valid, grouped=True) for key, name in columns.items()}
        third = criteria.outperforms([auc for auc, _ in plain.values()], [span[0]])
        verdicts = [ordering.verdict if contrast.ordered else NOT_APPLICABLE, separation, third]
        row = {
            "version": version,
            "scores": " ".join(f"{score:g}" for score in scores),
            **dict(zip(CRITERIA, verdicts, strict=True)),
            "criteria_met": verdicts.count(MET),
            "criterion3_grouped": criteria.outperforms(
                [auc for auc, _ in grouped.values()], [0.5, *(auc for auc, _ in baselines.values())]
            ),
            "samples": int(valid.sum()),
            "stimuli": len(ordering.means),
            "good_stimuli": ordering.good if contrast.ordered else np.nan,
            "total_stimuli": ordering.total,
            **_pairwise("p_signed_rank", paired, ordering.p() if contrast.ordered else [np.nan]),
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
    columns = {name: column + TAGS[version] for name, column in names.items()}
    return {
        name: level(metrics[column], contrast) if column in metrics else np.nan
        for name, column in columns.items()
    }


def level(values: np.ndarray, contrast: Contrast = PAPERS) -> float:
    """The mean of (stimuli, scores, seeds), over the stimuli that count."""
    return float(criteria.seed_means(contrast.level(criteria.seed_means(values))))


def prediction(metrics: Metrics, version: str) -> str:
    """Criterion 3's verdict alone."""
    names = [PHI.column(version), vector(version), "span_representation"]
    valid = ~np.isnan(metrics[PHI.column(version)])
    aucs = [_auc(metrics, name, valid, grouped=False)[0] for name in names]
    return criteria.outperforms(aucs[:2], aucs[2:])


def meets_all(metrics: Metrics, version: str, contrast: Contrast = PAPERS) -> bool:
    """Whether a case meets every criterion that applies, computing no more than it must."""
    phi = metrics[PHI.column(version)]
    return (
        (not contrast.ordered or criteria.ordering(phi, contrast.gaps).verdict == MET)
        and criteria.separation(phi)[0] == MET
        and prediction(metrics, version) == MET
    )
