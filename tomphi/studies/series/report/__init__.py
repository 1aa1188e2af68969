"""The report of a series study."""

from pathlib import Path
from typing import Any

from tomphi.report.page import Gallery, write_page
from tomphi.report.style import styled
from tomphi.studies.series import findings
from tomphi.studies.series.check import by_condition
from tomphi.studies.series.report import figures
from tomphi.studies.series.results import Results
from tomphi.tables.text import listing

MOST_NETWORKS = 24  # that get a figure
MOST_ROWS = 40


def write_report(results: Results, folder: Path) -> Path:
    samples, table, gallery = results.samples, results.calibrated, Gallery(folder, "series")
    names = results.networks if table is None else findings.ranked(table)["network"].unique()
    shown = [name for name in names if samples.loc[samples["network"] == name, "valid"].any()]
    with styled():
        pictures = [
            (name, gallery.add(figures.conditions(results, name), name))
            for name in shown[:MOST_NETWORKS]
        ]
        largest = results.null_largest
        chance = None if largest is None else gallery.add(figures.chance(largest), "chance")
        checks = gallery.add(figures.checks(results), "checks") if shown else None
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
        contents=findings.contents(samples, results.conditions),
        notes=results.notes,
        assumptions=findings.assumptions(samples),
        name_of=findings.name_of,
        pictures=pictures,
        unshown=len(shown[MOST_NETWORKS:]),
        chance=chance,
        checks=checks,
        conditions=by_condition(samples, results.conditions).to_numpy().tolist(),
        networks=[(n, nodes[n], listing(own, 40)) for n, own in results.networks.items()],
        **tested,
    )
