"""Put a Φ study's findings, figures and tables on one page."""

from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from tomphi.network.method import REASONS
from tomphi.report.page import Gallery, write_page
from tomphi.report.style import styled
from tomphi.stats import calibration
from tomphi.stats.criteria import MET, NOT_TESTABLE
from tomphi.stats.limits import LEAST_PERMUTATIONS
from tomphi.studies.phi import findings, integration, sensitivity
from tomphi.studies.phi.cases import CASE, applicable, joined, ranked
from tomphi.studies.phi.corpus.check import cell_flag
from tomphi.studies.phi.corpus.scale import Scale
from tomphi.studies.phi.ladder import reading
from tomphi.studies.phi.report import chance, drawing, ladder, models, overview, pooled, ties
from tomphi.studies.phi.report.view import KEYS, View, views
from tomphi.studies.phi.results import Results

LEADING_CASES = 8
MOST_PAIRS = 28
CELL = ["task", "stimulus", "score", "responses", "words", "augmented_words"]


def _cases(results: Results) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Both tables of cases as one, with the key of each case's view; and the pickers' options."""
    criteria = results.criteria.assign(total_stimuli=findings.denominators(results.criteria))
    cases = joined(criteria.assign(row=criteria.index), results.calibrated)
    named = cases[KEYS].assign(task=cases["task"] + " (" + cases["analysis"] + ")")
    coded = {name: pd.factorize(values) for name, values in named.items()}
    keys = ["-".join(map(str, row)) for row in zip(*(c for c, _ in coded.values()), strict=True)]
    return cases.assign(view=keys), {name: list(options) for name, (_, options) in coded.items()}


def _calibrated_headline(results: Results) -> str:
    if results.calibrated is None:
        return "Not tested"
    if results.provenance["study"]["permutations"] < LEAST_PERMUTATIONS:
        return "Too few shuffles to tell"
    real = (results.calibrated["verdict"] == calibration.REAL).sum()
    return f"{real:,} of {results.calibrated['p'].notna().sum():,} cases differ beyond chance"


def _leakage(criteria: pd.DataFrame) -> str:
    grouped = criteria["criterion3_grouped"]
    return (
        "With folds grouped by stimulus, and chance and length as further baselines, criterion 3 "
        f"is met in {(grouped == MET).sum():,} of {(grouped != NOT_TESTABLE).sum():,}."
    )


def _augmented(results: Results) -> str:
    corpus, samples = results.provenance["corpus"], results.samples
    if not corpus["augmented_responses"]:
        return "None is augmented."
    used = samples["augmented_tokens"].sum() / max(1, samples["tokens"].sum())
    return (
        f"{corpus['augmented_responses']:,} are paraphrases by {', '.join(corpus['generators'])}: "
        f"{corpus['augmented_share']:.1%} of the words, and {used:.1%} of the tokens in the "
        "series that the search chose."
    )


def _pairs(view: View) -> list[dict[str, Any]]:
    """Of the view's strongest case. On a scale, only neighbours."""
    if (pairs := view.results.pairs) is None or not view.contrast.gaps:
        return []
    case = ranked(view.cases).iloc[0]
    own = pairs[(pairs[CASE] == case[CASE]).all(axis=1)]
    own = own.drop_duplicates("other") if view.contrast.ordered else own
    return list(own.head(MOST_PAIRS).to_dict("records"))


def _pictures(
    results: Results, cases: pd.DataFrame, gallery: Gallery, workers: int
) -> dict[str, Any]:
    samples, own = results.samples, results.without_baselines()
    effects, met = own.null_effect, own.null_meets_criteria
    pictures: dict[str, Any] = {"views": [], "pooled": {}, "quality": None, "chance": None}
    alike: dict[str, list[View]] = {}  # views that differ only in model and span
    every = list(views(results, cases))
    for view, drawn in zip(every, drawing.drawn(every, workers), strict=True):
        first = view.cases.iloc[0]
        alike.setdefault(first["view"].split("-", 2)[2], []).append(view)
        figures = [
            (gallery.add(figure, *first[[*KEYS, "analysis"]], kind), caption)
            for kind, figure, caption in drawn
        ]
        rows = view.cases.to_dict("records")
        shown = {"figures": figures, "rows": rows, "pairs": _pairs(view)}
        pictures["views"].append({"key": first["view"], **shown})
    for key, same in alike.items():
        name = same[0].cases.iloc[0][[*KEYS[2:], "analysis"]]
        pictures["pooled"][key] = gallery.add(pooled.distributions(same), *name, "last-layer")
    pictures["maps"] = [
        (model, gallery.add(overview.criteria_map(rows), model, "map"))
        for model, rows in cases.groupby("model", sort=False)
    ]
    pictures["invalid"] = gallery.add(overview.invalid(samples), "invalid")
    if own.samples["valid"].any():
        versions = sorted(set(cases["version"]))
        quality = overview.quality(own.samples, versions, Scale.of(own.provenance["corpus"]))
        pictures["quality"] = gallery.add(quality, "quality")
    pictures["ties"] = None
    if integration.versions_with(own.samples, "phi_s_zero"):
        pictures["ties"] = gallery.add(ties.figure(own.samples), "ties")
    if effects is not None and met is not None:
        observed = int((own.criteria["criteria_met"] == applicable(own.criteria)).sum())
        spreads = pd.Series({at: v.contrast.omnibus for v in every for at in v.cases.index})
        how = spreads[own.criteria.index].to_numpy(), findings.all_criteria(own.criteria)
        pictures["chance"] = gallery.add(chance.whole_grid(effects, met, observed, *how), "chance")
    return pictures


def _ladder(results: Results, gallery: Gallery) -> dict[str, Any] | None:
    if (signal := results.signal) is None:
        return None
    leading, every = reading.ladders(signal)[0], results.provenance["models"]
    labels = list(every)  # a model's baselines follow it
    after = labels[labels.index(leading["model"].iloc[0]) + 1 :]
    beside = list(takewhile(lambda label: every[label]["baseline"], after))
    return {
        "headline": reading.headline(signal),
        "details": reading.details(signal),
        "place": reading.place(leading),
        "picture": gallery.add(ladder.figure(signal, beside), "ladder"),
    }


def _compared(results: Results, cases: pd.DataFrame, gallery: Gallery) -> dict[str, Any] | None:
    if (table := results.comparisons) is None:
        return None
    strongest = table.dropna(subset="p").sort_values(["p_familywise", "p"], kind="stable")
    return {
        "sentences": sensitivity.compared(table),
        "rows": strongest.groupby("comparison").head(LEADING_CASES).to_dict("records"),
        "picture": gallery.add(models.side_by_side(results, cases), "models"),
    }


def write_report(results: Results, folder: Path, workers: int = 1) -> Path:
    """Write report.html in `folder`, and its figures as SVG in `folder`/figures."""
    cases, pickers = _cases(results)
    run, reasons = results.provenance, results.samples["reason"].value_counts()
    with styled():
        pictures = _pictures(results, cases, gallery := Gallery(folder, "phi"), workers)
        pictures["ladder"] = _ladder(results, gallery)
        pictures["compared"] = _compared(results, cases, gallery)
    results = results.without_baselines()
    cases = ranked(cases.loc[results.criteria.index])
    return write_page(
        Path(__file__).with_name("phi.html"),
        folder / "report.html",
        run=run,
        missing=results.missing,
        notices=results.notices,
        case_count=len(cases),
        all_met=int((cases["criteria_met"] == applicable(cases)).sum()),
        ordered=Scale.of(run["corpus"]).ordered,
        outcome=findings.outcome(results),
        paper=findings.paper_verdict(results.criteria),
        leakage=_leakage(results.criteria),
        calibrated=results.calibrated is not None,
        calibrated_headline=_calibrated_headline(results),
        calibration=findings.calibrated_verdict(results),
        validity=findings.validity(results.samples),
        sensitivity=sensitivity.reliability(results) + sensitivity.detectable(results),
        cautions=findings.cautions(results),
        dependence=findings.dependence(results.samples),
        integration=integration.sentences(results.samples),
        leading=cases[cases["stimuli"] > 0].head(LEADING_CASES).to_dict("records"),
        pickers=pickers,
        first_view=[int(index) for index in cases["view"].iloc[0].split("-")],
        reasons=[(name or "–", f"{n:,}", REASONS[name]) for name, n in reasons.items() if n],
        augmented=_augmented(results),
        cells=[
            [*(cell[name] for name in CELL), cell_flag(cell)] for cell in run["corpus"]["cells"]
        ],
        **pictures,
    )
