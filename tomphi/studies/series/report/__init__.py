"""The report of a series study."""

from functools import partial
from pathlib import Path
from typing import Any

from tomphi.reporting import methods, nulls
from tomphi.reporting.page import Catalog, Drawing, Gallery, write_page
from tomphi.reporting.style import styled
from tomphi.studies.series import findings
from tomphi.studies.series.answer import answer
from tomphi.studies.series.check import by_condition
from tomphi.studies.series.methods import paragraph
from tomphi.studies.series.report import figures
from tomphi.studies.series.tables import Tables
from tomphi.tables.text import listing

PREFIX = "series"
MOST_NETWORKS = 24  # whose figures are on the page
MOST_ROWS = 40


def _pictures(tables: Tables, gallery: Gallery, most: int | None) -> dict[str, Any]:
    samples, table, largest = tables.samples, tables.calibrated, tables.null_largest
    names = tables.networks if table is None else findings.ranked(table)["network"].unique()
    shown = [name for name in names if samples.loc[samples["network"] == name, "valid"].any()]
    chance = None
    if largest is not None:
        null = partial(nulls.figure, largest, "largest statistic of any case", "conditions")
        chance = gallery.add(null, "chance")
    return {
        "chance": chance,
        "checks": gallery.add(partial(figures.checks, tables), "checks") if shown else None,
        "pictures": {
            name: gallery.add(partial(figures.conditions, tables, name), name)
            for name in shown[:most]
        },
        "unshown": len(shown[MOST_NETWORKS:]),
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
    nodes = samples.groupby("network")["nodes"].first()
    return write_page(
        Path(__file__).with_name("series.html"),
        folder / "report.html",
        run=tables.provenance,
        missing=tables.missing,
        notices=tables.notices,
        answer=answer(tables).text,
        details=findings.details(tables),
        design=findings.design(samples, tables.study) if table is not None else [],
        contents=findings.contents(samples, tables.conditions, named=False),
        notes=tables.notes,
        assumptions=findings.assumptions(samples),
        name_of=findings.name_of,
        methods_text=tables.after_cautions(paragraph(tables)),
        definitions=methods.measures(tables.study),
        conditions=by_condition(samples, tables.conditions).to_numpy().tolist(),
        networks=[(n, nodes[n], listing(own, 40)) for n, own in tables.networks.items()],
        **tested,
        **pictures,
    )
