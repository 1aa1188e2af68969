"""The report of a series study."""

from functools import partial
from pathlib import Path
from typing import Any

from tomphi.reporting import assumptions, nulls, ties
from tomphi.reporting.page import Catalog, Drawing, Gallery, write_page
from tomphi.reporting.style import styled
from tomphi.stats.formats import number
from tomphi.studies.series import exclusions, findings, outcomes
from tomphi.studies.series.analysis import RECORDING, SCALE
from tomphi.studies.series.answer import NO_CONTROLS, answer
from tomphi.studies.series.check import by_condition, sizes_of
from tomphi.studies.series.methods import paragraph
from tomphi.studies.series.report import figures
from tomphi.studies.series.tables import Tables
from tomphi.tables.text import capitalized, listing

PREFIX = "series"
MOST_NETWORKS = 24  # whose figures are on the page
MOST_ROWS = 40


def _strongest(tables: Tables) -> list[Any]:
    """For each network with a valid sample, its main test's strongest case, if it has one."""
    valid = tables.samples[tables.samples["valid"]]
    rows = valid[["network", *SCALE]].drop_duplicates()
    if (tests := tables.calibrated) is not None:
        rows = findings.ranked(findings.of_measure(outcomes.main(tables.study), tests)).merge(rows)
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
    pictures = {
        "chance": chance,
        "checks": gallery.add(partial(figures.checks, tables), "checks") if shown else None,
        "pictures": {case["network"]: _of_network(tables, case, gallery) for case in shown[:most]},
        "unshown": len(shown[MOST_NETWORKS:]),
    }
    if not shown:
        return pictures | {"effect": None}
    effect = gallery.add(partial(figures.effect, tables, shown[0]), "effect")
    caption = f"{capitalized(_where(tables, shown[0]))}. A dot is a recording, and a bar the mean."
    return pictures | {"effect": (effect, caption)}


def _where(tables: Tables, case: Any) -> str:
    network = f"network {case['network']}" if len(tables.networks) > 1 else "all channels"
    return f"{network}, at {tables.scale_name(case)}"


def _means(tables: Tables) -> dict[str, Any] | None:
    """Raw Φ and any controls side by side, by condition, in the strongest case."""
    if not (shown := _strongest(tables)):
        return None
    study, case, levels = tables.study, shown[0], outcomes.levels(tables.study)
    columns = {level.column: f"{capitalized(level.label)}, IIT {level.version}" for level in levels}
    if study.controls:
        columns |= {name: capitalized(label) for name, label in outcomes.CORRELATIONS.items()}
    tests = []
    if tables.calibrated is not None:
        there = findings.at_scale(tables.calibrated, case).set_index(["measure", "version"])
        tests = [there.loc[level.name, level.version] for level in levels]
    means = findings.condition_means(tables, case, list(columns))
    return {
        "where": _where(tables, case),
        "headings": ["Condition", *columns.values()],
        "rows": [[name, *(number(mean, 2) for mean in row)] for name, row in means.iterrows()],
        "tests": tests,
    }


def _by_condition(tables: Tables) -> list[list[Any]]:
    valid = tables.samples[tables.samples["valid"]].drop_duplicates(RECORDING)
    table = by_condition(tables.samples, tables.conditions)
    used = table["condition"].map(valid["condition"].value_counts()).fillna(0).astype(int)
    table.insert(3, "used", used)
    return list(table.to_numpy().tolist())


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
        answer=answer(tables),
        warnings=[*tables.warnings, *([] if tables.study.controls else [NO_CONTROLS])],
        details=[findings.headline(tables), *findings.details(tables)],
        design=findings.design(samples, tables.study) if table is not None else [],
        used=list(exclusions.sentences(tables)),
        left_out=[list(row.values()) for row in exclusions.left_out(tables)],
        notes=[note for note in tables.notes if note not in tables.warnings],
        assumed=assumptions.tested(samples),
        integration=ties.sentences(samples),
        name_of=partial(findings.name_of, tables=tables),
        means=_means(tables),
        controls=tables.study.controls,
        methods_text=tables.after_cautions(paragraph(tables)),
        measures=tables.study.stored[1:],
        conditions=_by_condition(tables),
        networks=[(n, sizes[n], listing(own, 40)) for n, own in tables.networks.items()],
        **tested,
        **pictures,
    )
