"""The report of a series study."""

from functools import partial
from pathlib import Path
from typing import Any

from tomphi.reporting.page import Catalog, Drawing, Gallery, write_page
from tomphi.reporting.style import styled
from tomphi.studies.series import findings
from tomphi.studies.series.check import by_condition
from tomphi.studies.series.report import figures
from tomphi.studies.series.tables import Results
from tomphi.tables.text import listing

PREFIX = "series"
MOST_NETWORKS = 24  # whose figures are on the page
MOST_ROWS = 40


def _pictures(results: Results, gallery: Gallery, most: int | None) -> dict[str, Any]:
    samples, table, largest = results.samples, results.calibrated, results.null_largest
    names = results.networks if table is None else findings.ranked(table)["network"].unique()
    shown = [name for name in names if samples.loc[samples["network"] == name, "valid"].any()]
    chance = None if largest is None else gallery.add(partial(figures.chance, largest), "chance")
    return {
        "chance": chance,
        "checks": gallery.add(partial(figures.checks, results), "checks") if shown else None,
        "pictures": {
            name: gallery.add(partial(figures.conditions, results, name), name)
            for name in shown[:most]
        },
        "unshown": len(shown[MOST_NETWORKS:]),
    }


def drawings(results: Results) -> dict[str, Drawing]:
    _pictures(results, catalog := Catalog(PREFIX), None)
    return catalog.drawings


def write_report(results: Results, folder: Path) -> Path:
    samples, table = results.samples, results.calibrated
    with styled():
        pictures = _pictures(results, Gallery(folder, PREFIX), MOST_NETWORKS)
    tested: dict[str, Any] = {
        name: [] if own is None else findings.ranked(own).head(MOST_ROWS).to_dict("records")
        for name, own in (("cases", table), ("pairs", results.pairs))
    }
    nodes = samples.groupby("network")["nodes"].first()
    return write_page(
        Path(__file__).with_name("series.html"),
        folder / "report.html",
        run=results.provenance,
        missing=results.missing,
        notices=results.notices,
        headline=findings.headline(results),
        details=findings.details(results),
        design=findings.design(samples, results.study) if table is not None else [],
        contents=findings.contents(samples, results.conditions, named=False),
        notes=results.notes,
        assumptions=findings.assumptions(samples),
        name_of=findings.name_of,
        methods_text=results.methods,
        conditions=by_condition(samples, results.conditions).to_numpy().tolist(),
        networks=[(n, nodes[n], listing(own, 40)) for n, own in results.networks.items()],
        **tested,
        **pictures,
    )
