"""The report of a series study."""

from functools import partial
from pathlib import Path
from typing import Any

from tomphi.measures.catalog import PHI
from tomphi.reporting import methods, nulls
from tomphi.reporting.page import Catalog, Drawing, Gallery, write_page
from tomphi.reporting.style import styled
from tomphi.studies.series import findings, outcomes
from tomphi.studies.series.analysis import SCALE
from tomphi.studies.series.answer import NO_CONTROLS, answer
from tomphi.studies.series.check import by_condition, sizes_of
from tomphi.studies.series.methods import paragraph
from tomphi.studies.series.report import figures
from tomphi.studies.series.tables import Tables
from tomphi.tables.text import listing

PREFIX = "series"
MOST_NETWORKS = 24  # whose figures are on the page
MOST_ROWS = 40


def _strongest(tables: Tables) -> list[Any]:
    """For each network with a valid sample, the time scale of its strongest case."""
    valid = tables.samples[tables.samples["valid"]]
    rows = valid if tables.calibrated is None else findings.ranked(tables.calibrated)
    keys = ["network", *SCALE]
    rows = rows[keys].merge(valid[keys].drop_duplicates())
    return list(rows.drop_duplicates("network").to_dict("records"))


def _of_network(tables: Tables, case: Any, gallery: Gallery) -> dict[str, Any]:
    name = case["network"]
    pictures = {"conditions": gallery.add(partial(figures.conditions, tables, case), name)}
    if len(tables.scales) > 1 and tables.pairs is not None:
        pictures["scales"] = gallery.add(partial(figures.scales, tables, name), "scales", name)
    for kind, table, draw in (
        ("channels", tables.channels, figures.channels),
        ("windows", tables.windows, figures.over_time),
    ):
        if table is not None and len(findings.at_scale(table, case)):
            pictures[kind] = gallery.add(partial(draw, tables, case), kind, name)
    return pictures | {"scale": tables.scale_name(case)}


def _pictures(tables: Tables, gallery: Gallery, most: int | None) -> dict[str, Any]:
    shown, largest, chance = _strongest(tables), tables.null_largest, None
    if largest is not None:
        null = partial(nulls.figure, largest, "largest statistic of any case", "conditions")
        chance = gallery.add(null, "chance")
    return {
        "chance": chance,
        "checks": gallery.add(partial(figures.checks, tables), "checks") if shown else None,
        "pictures": {case["network"]: _of_network(tables, case, gallery) for case in shown[:most]},
        "unshown": len(shown[MOST_NETWORKS:]),
    }


def _survival(tables: Tables) -> dict[str, Any] | None:
    """Raw Φ and its controls side by side, in the strongest case."""
    study, tests, shown = tables.study, tables.calibrated, _strongest(tables)
    if not study.controls or tests is None:
        return None
    levels, case = outcomes.levels(study), shown[0]
    there = findings.at_scale(tests, case).set_index(["measure", "version"])
    columns = [*(level.column for level in levels), *outcomes.CORRELATIONS]
    return {
        "where": findings.name_of(
            case | {"measure": PHI.name, "version": study.controlled_version}, tables
        ),
        "means": findings.condition_means(tables, case, columns).reset_index().to_numpy().tolist(),
        "tests": [there.loc[level.name, level.version] for level in levels],
    }


def drawings(tables: Tables) -> dict[str, Drawing]:
    _pictures(tables, catalog := Catalog(PREFIX), None)
    return catalog.drawings


def write_report(tables: Tables, folder: Path) -> Path:
    samples, table = tables.samples, tables.calibrated
    with styled():
        pictures = _pictures(tables, Gallery(folder, PREFIX), MOST_NETWORKS)
    tested: dict[str, Any] = {
        name: [] if own is None else findings.ranked(own).head(MOST_ROWS).to_dict("records")
        for name, own in (("cases", table), ("pairs", tables.pairs))
    }
    sizes = sizes_of(samples)
    return write_page(
        Path(__file__).with_name("series.html"),
        folder / "report.html",
        run=tables.provenance,
        missing=tables.missing,
        notices=tables.notices,
        answer=answer(tables).text,
        details=[findings.headline(tables), *findings.details(tables)],
        design=findings.design(samples, tables.study) if table is not None else [],
        contents=findings.contents(samples, tables.conditions, named=False),
        notes=tables.notes,
        assumptions=findings.assumptions(samples),
        name_of=partial(findings.name_of, tables=tables),
        survival=_survival(tables),
        no_controls=None if tables.study.controls else NO_CONTROLS,
        methods_text=tables.after_cautions(paragraph(tables)),
        definitions=methods.measures(tables.study),
        conditions=by_condition(samples, tables.conditions).to_numpy().tolist(),
        networks=[(n, sizes[n], listing(own, 40)) for n, own in tables.networks.items()],
        **tested,
        **pictures,
    )
