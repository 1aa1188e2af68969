"""Put a Φ study's findings, figures and tables on one page."""

import re
from collections.abc import Container
from dataclasses import replace
from functools import partial
from itertools import product, takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from tomphi.errors import InputError
from tomphi.measures.catalog import by_version, named
from tomphi.network.limits import REASONS
from tomphi.reporting import assumptions, verdicts
from tomphi.reporting import ties as tie_findings
from tomphi.reporting.page import Catalog, Drawing, Gallery, Picture, write_page
from tomphi.reporting.style import styled
from tomphi.stats import calibration
from tomphi.studies.phi.analysis.cases import CASE, applicable, ranked
from tomphi.studies.phi.corpus.check import cell_flag
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.findings import answer, methods, rivals, sensitivity, summary, tests
from tomphi.studies.phi.findings import ladder as ladder_findings
from tomphi.studies.phi.report import (
    browsing,
    chance,
    drawing,
    effect,
    ladder,
    models,
    overview,
    pooled,
    ties,
)
from tomphi.studies.phi.report.profile import LAYER, Profile
from tomphi.studies.phi.report.view import KEYS, View, views
from tomphi.studies.phi.tables import Tables

PREFIX = "phi"
LEADING_CASES = 8
MOST_PAIRS = 28
MOST_DRAWN = 12  # views: each is a model, span, attention, control and task, at all its layers
CELL = ["task", "stimulus", "score", "responses", "words", "augmented_words"]


def _typical(tables: Tables, cases: pd.DataFrame) -> Any:
    """The case that the answer speaks of, or the like of it; where none was tested, the first."""
    cases = cases.loc[tables.without_baselines().criteria.index]
    if "verdict" not in cases or (tested := verdicts.tested(cases)).empty:
        with_samples = cases[cases["samples"] > 0]
        return ranked(with_samples if len(with_samples) else cases).iloc[0]
    if len(differing := verdicts.significant(tested)):
        return answer.typical(differing)
    layers = tested.groupby("view")["layer"].transform("nunique")  # a collapsed setting has few
    return answer.typical(tested[layers == layers.max()])


def _measures(tables: Tables, cases: pd.DataFrame) -> dict[str, Any] | None:
    """Every measure in the case that the answer speaks of, with and without the model."""
    if tables.measures is None or len(tables.study.tested) < 2:
        return None
    if verdicts.tested(cases).empty:
        return None
    case = _typical(tables, cases)
    with_model, without = (
        rows.assign(share=rows["effect"] / sensitivity.mean_of(rows))
        for rows in rivals.beside(tables, case)
    )
    keys = ["measure", "version"]
    rows = with_model.merge(
        without[[*keys, "share", "p_familywise"]], "left", keys, suffixes=("", "_without")
    )
    return {
        "case": case,
        "rows": rows.assign(label=[named(name).label for name in rows["measure"]]).to_dict(
            "records"
        ),
        "without": len(without) > 0,
    }


def _augmented(tables: Tables) -> str:
    corpus, samples = tables.provenance["corpus"], tables.samples
    if not corpus["augmented_responses"]:
        return "None is augmented."
    used = samples["augmented_tokens"].sum() / max(1, samples["tokens"].sum())
    return (
        f"{corpus['augmented_responses']:,} are paraphrases by {', '.join(corpus['generators'])}: "
        f"{corpus['augmented_share']:.1%} of the words, and {used:.1%} of the tokens in the "
        "series that were counted."
    )


def _notes(run: dict[str, Any]) -> list[str]:
    """The corpus's, without the file that each begins with, whose name may hold an id."""
    files = [name for path in run["input_hashes"] for name in (path, Path(path).name)]
    prefix = re.compile(rf"^({'|'.join(map(re.escape, files))})(?=[:,])")
    return list(dict.fromkeys(prefix.sub("A table", note) for note in run["corpus"]["notes"]))


def _pairs(view: View) -> list[dict[str, Any]]:
    """Of the view's strongest case. On a scale, only neighbours."""
    if (pairs := view.tables.pairs) is None or not view.contrast.gaps:
        return []
    case = ranked(view.cases).iloc[0]
    own = pairs[(pairs[CASE] == case[CASE]).all(axis=1)]
    own = own.drop_duplicates("other") if view.contrast.ordered else own
    return list(own.head(MOST_PAIRS).to_dict("records"))


def _worth_drawing(tables: Tables, cases: pd.DataFrame) -> set[str]:
    """The views whose figures a report holds. They take most of its time, and few are opened."""
    own = cases.loc[tables.without_baselines().criteria.index]
    return set(ranked(own)["view"].drop_duplicates().head(MOST_DRAWN))


def _views(every: list[View], gallery: Gallery, drawn: Container[str]) -> dict[str, Any]:
    shown, alike = [], dict[str, list[View]]()  # views that differ only in model and span
    for view in every:
        first = view.cases.iloc[0]
        alike.setdefault(first["view"].split("-", 2)[2], []).append(view)
        figures = []
        for kind, figure, caption in drawing.figures(view):
            name = [*first[[*KEYS, "analysis"]], kind]
            if first["view"] in drawn:
                figures.append((gallery.add(figure, *name), caption, kind))
            else:
                gallery.reserve(*name)
        facts = {"valid": not view.samples.empty, "layers": len(view.layers)}
        shown.append({"key": first["view"], "figures": figures, **facts})
    last = {}
    for key, same in alike.items():
        name = [*same[0].cases.iloc[0][[*KEYS[2:], "analysis"]], "last-layer"]
        if any(view.cases.iloc[0]["view"] in drawn for view in same):
            last[key] = gallery.add(partial(pooled.distributions, same), *name)
        else:
            gallery.reserve(*name)
    return {"views": shown, "pooled": last}


def _overview(
    tables: Tables, cases: pd.DataFrame, every: list[View], gallery: Gallery
) -> dict[str, Any]:
    own = tables.without_baselines()
    effects, met = own.null_effect, own.null_meets_criteria
    pictures: dict[str, Any] = {"quality": None, "ties": None, "chance": None}
    pictures["maps"] = {
        model: gallery.add(partial(overview.criteria_map, rows), model, "map")
        for model, rows in cases.groupby("model", sort=False)
    }
    pictures["invalid"] = gallery.add(partial(overview.invalid, tables.samples), "invalid")
    if own.samples["valid"].any():
        how = sorted(set(cases["version"])), Scale.of(own.provenance["corpus"])
        pictures["quality"] = gallery.add(partial(overview.quality, own.samples, *how), "quality")
    if tie_findings.versions_with(own.samples, "phi_s_zero"):
        pictures["ties"] = gallery.add(partial(ties.figure, own.samples), "ties")
    if effects is not None and met is not None:
        observed = int((own.criteria["criteria_met"] == applicable(own.criteria)).sum())
        spreads = pd.Series({at: v.contrast.omnibus for v in every for at in v.cases.index})
        one_sided = spreads[own.criteria.index].to_numpy()
        words = tests.all_criteria(own.criteria)
        sizes = calibration.sizes(effects, one_sided) if own.null_size is None else own.null_size
        grid = partial(chance.whole_grid, sizes, met, observed, words)
        pictures["chance"] = gallery.add(grid, "chance")
    pictures["ladder"] = _ladder(tables, cases, gallery)
    pictures |= {"profiles": [], "effect": None}
    if (typical := _typical(tables, cases))["samples"]:
        pictures["profiles"] = _profiles(Profile(tables, cases, typical), gallery)
        opening = gallery.add(partial(effect.figure, tables, cases, typical), "effect")
        pictures["effect"] = opening, effect.caption(typical)
    return pictures | {"compared": _compared(tables, cases, gallery)}


def _profiles(profile: Profile, gallery: Gallery) -> list[tuple[Picture, str]]:
    """Those of the case's own measure. The first is named "profile" and no more."""
    shown = []
    for number, along in enumerate(profile.axes):
        name = ["profile", "by", along] if number else ["profile"]
        picture = gallery.add(partial(profile.figure, *profile.main, along), *name)
        shown.append((picture, profile.caption(along)))
    return shown


def _ladder(tables: Tables, cases: pd.DataFrame, gallery: Gallery) -> dict[str, Any] | None:
    if (signal := tables.signal) is None:
        return None
    leading, every = ladder_findings.ladders(signal)[0], tables.provenance["models"]
    labels = list(signal["model"].unique())  # a model's baselines follow it
    after = labels[labels.index(leading["model"].iloc[0]) + 1 :]
    beside = list(takewhile(lambda label: every[label]["baseline"], after))
    same = (cases[ladder_findings.KEYS] == leading.iloc[0][ladder_findings.KEYS]).all(axis=1)
    return {
        "headline": ladder_findings.headline(signal),
        "details": ladder_findings.details(signal),
        "place": ladder_findings.place(leading),
        "case": ranked(cases[same]).index[0],
        "picture": gallery.add(
            partial(ladder.figure, signal, beside, tables.study.is_ensemble), "ladder"
        ),
    }


def _compared(tables: Tables, cases: pd.DataFrame, gallery: Gallery) -> dict[str, Any] | None:
    if (table := tables.comparisons) is None:
        return None
    strongest = table.dropna(subset="p").sort_values(["p_familywise", "p"], kind="stable")
    return {
        "sentences": sensitivity.compared(table),
        "rows": strongest.groupby("comparison").head(LEADING_CASES).to_dict("records"),
        "picture": gallery.add(partial(models.side_by_side, tables, cases), "models"),
    }


def drawings(tables: Tables) -> dict[str, Drawing]:
    cases, catalog = browsing.named_cases(tables), Catalog(PREFIX)
    every = list(views(tables, cases))
    _views(every, catalog, set(cases["view"]))
    _overview(tables, cases, every, catalog)
    return catalog.drawings


def case_drawings(tables: Tables, case: int) -> dict[str, Drawing]:
    """A view's figures, with the layer and the version of one row of the criteria alone."""
    cases, catalog = browsing.named_cases(tables), Catalog(PREFIX)
    if case not in cases.index:
        raise InputError(f"the cases are numbered 0 to {len(cases) - 1:,}; there is no {case!r}")
    (view,), row = views(tables, cases.loc[[case]]), cases.loc[case]
    view = replace(view, samples=view.samples[view.samples["layer"] == row["layer"]])
    if view.samples.empty:
        raise InputError(f"case {case} has no valid sample, and so no figure")
    own = {kind: draw for kind, draw, _ in drawing.figures(view)}
    if own.pop("null", None) and tables.null_effect is not None and pd.notna(row["p"]):
        own["null"] = partial(chance.one_case, view, tables.null_effect)
    own["effect"] = partial(effect.figure, tables, cases, row)
    name = [row["model"], f"layer {row['layer']}", *row[[*KEYS[1:], "analysis"]]]
    for kind, draw in own.items():
        catalog.add(draw, f"case {case}", *name, f"iit {row['version']}", kind)
    profile, study = Profile(tables, cases, row), tables.study
    axes = profile.axes or [LAYER]
    catalog.add(partial(profile.figure, *profile.main, axes[0]), f"case {case}", "profile")
    for (measure, version), along in product(by_version(study.stored, study.versions), axes):
        draw = partial(profile.figure, measure, version, along)
        catalog.add(draw, f"case {case}", "profile", measure.column(version), "by", along)
    return catalog.drawings


def write_report(tables: Tables, folder: Path) -> Path:
    """Write report.html in `folder`, and its figures as SVG in `folder`/figures."""
    cases, gallery = browsing.named_cases(tables), Gallery(folder, PREFIX)
    run, reasons = tables.provenance, tables.samples["reason"].value_counts()
    every = list(views(tables, cases))
    with styled():
        pictures = _views(every, gallery, _worth_drawing(tables, cases))
        pictures |= _overview(tables, cases, every, gallery)
    for shown, view in zip(pictures["views"], every, strict=True):
        shown |= {"rows": browsing.cards(view), "pairs": _pairs(view)}
    page: dict[str, Any] = {"index": browsing.index(cases), "grids": browsing.maps(cases)}
    said = answer.answer(tables)
    cases = ranked(cases[cases.index.isin(tables.without_baselines().criteria.index)])
    page |= {"measures": _measures(tables, cases)}
    tables, study = tables.without_baselines(), tables.study
    return write_page(
        Path(__file__).with_name("phi.html"),
        folder / "report.html",
        run=run,
        missing=tables.missing,
        notices=tables.notices,
        methods_text=tables.after_cautions(methods.paragraph(tables)),
        answer=said,
        warnings=[*said.warnings, *summary.doubts(tables)],
        ordered=Scale.of(run["corpus"]).ordered,
        outcome=summary.outcome(tables),
        paper=[*tests.meeting_all(cases), *tests.by_criteria(cases), *summary.spatial(tables)],
        ensemble=study.is_ensemble,
        attends=study.attends,
        # The default of `sources` is also that of a table which names none, and so says nothing.
        unused=study.unused_keys() + (["sources"] if list(study.sources) == ["human"] else []),
        beyond=rivals.beyond_each(tables),
        other_measures=tests.other_measures(tables),
        calibrated=tables.calibrated is not None,
        calibration=[tests.shuffles_headline(tables), *tests.by_shuffles(tables)],
        disagreement=browsing.disagreement,
        validity=summary.validity(tables.samples),
        sensitivity=[
            *sensitivity.detectable(tables),
            *sensitivity.reliability(tables),
            *sensitivity.unreliable(tables),
            *sensitivity.blind(tables),
        ],
        assumed=assumptions.tested(tables.samples, searched=study.method == "paper"),
        integration=tie_findings.sentences(tables.samples),
        leading=cases[cases["stimuli"] > 0].head(LEADING_CASES).to_dict("records"),
        first_case=int(cases.index[0]),
        reasons=[(name, f"{n:,}", REASONS[name]) for name, n in reasons.items() if n and name],
        augmented=_augmented(tables),
        notes=_notes(run),
        cells=[
            [*(cell[name] for name in CELL), cell_flag(cell)] for cell in run["corpus"]["cells"]
        ],
        **pictures,
        **page,
    )
