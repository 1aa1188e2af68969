"""What leads a reader to one case: the pickers, the map of links, and each case's card."""

from typing import Any

import numpy as np
import pandas as pd

from tomphi.reporting import nulls, verdicts
from tomphi.stats.calibration import TESTED, Verdict
from tomphi.stats.limits import ALPHA
from tomphi.studies.phi.analysis.cases import joined, setting_name
from tomphi.studies.phi.findings import summary, tests
from tomphi.studies.phi.report import drawing, overview
from tomphi.studies.phi.report.view import KEYS, View
from tomphi.studies.phi.tables import Tables
from tomphi.tables.text import quantity

PICKED = ["model", "layer", *KEYS[1:], "version"]
NULL_WIDTH, NULL_HEIGHT = 300, 90  # of a card's histogram, in pixels


def _picked(cases: pd.DataFrame) -> pd.DataFrame:
    return cases[PICKED].assign(task=cases["task"] + " (" + cases["analysis"] + ")")


def named_cases(tables: Tables) -> pd.DataFrame:
    """Both tables of cases as one, with each case's number and the key of its view."""
    criteria = tables.criteria.assign(total_stimuli=tests.denominators(tables.criteria))
    cases = joined(criteria.assign(row=criteria.index), tables.calibrated)
    codes = (pd.factorize(values)[0] for _, values in _picked(cases)[KEYS].items())
    return cases.assign(view=["-".join(map(str, row)) for row in zip(*codes, strict=True)])


def index(cases: pd.DataFrame) -> dict[str, Any]:
    """Each picker's options, and each case as its view and its places among them."""
    coded = {name: pd.factorize(own, sort=name == "layer") for name, own in _picked(cases).items()}
    places = np.column_stack([codes for codes, _ in coded.values()]).tolist()
    return {
        "pickers": {name: list(map(str, options)) for name, (_, options) in coded.items()},
        "cases": list(zip(cases["view"], places, strict=True)),
    }


def maps(cases: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
    """By model, a table for each span, attention and control: tasks down, layers across."""
    found: dict[str, list[dict[str, Any]]] = {}
    for (model, *setting), own in cases.groupby(KEYS[:-1], sort=False):
        rows: dict[str, dict[int, tuple[int, int, str]]] = {}
        for case in own.sort_values(["task", "analysis", "version"]).to_dict("records"):
            name = f"{case['task']}, {case['analysis']}, IIT {case['version']}"
            rows.setdefault(name, {})[case["layer"]] = case["row"], *overview.map_cell(case)
        table = {"title": setting_name(*setting), "layers": sorted(set(own["layer"])), "rows": rows}
        found.setdefault(model, []).append(table)
    return found


def _null(effects: np.ndarray) -> dict[str, Any] | None:
    """A histogram as an SVG path. Thousands of cases cannot each have a drawn figure."""
    if np.isnan(effects[0]) or np.isnan(effects[1:]).all():
        return None
    counts, edges = np.histogram(effects[1:][~np.isnan(effects[1:])], nulls.bin_edges(effects))
    x = np.linspace(0, NULL_WIDTH, len(edges))
    tops = NULL_HEIGHT * (1 - counts / counts.max())
    steps = "".join(f"V{top:.0f}H{right:.0f}" for top, right in zip(tops, x[1:], strict=True))
    return {
        "path": f"M0 {NULL_HEIGHT}{steps}V{NULL_HEIGHT}Z",
        "real": round(float(np.interp(effects[0], edges, x))),
        "low": edges[0],
        "high": edges[-1],
    }


def _why_untested(case: dict[str, Any], view: View) -> str:
    """What kept the permutation test from finding a difference in a case; or nothing."""
    if case.get("verdict") == Verdict.TOO_FEW_LABELLINGS:
        return f"Its scores can be dealt in only {quantity(int(case['labellings']), 'way')}."
    if case.get("verdict") == Verdict.TOO_FEW_PERMUTATIONS:
        return f"It had {case['permutations']:,}."
    if case["stimuli"] and case.get("verdict") != Verdict.NOT_TESTABLE:
        return ""
    causes = summary.why_left_out(view.invalid[view.invalid["layer"] == case["layer"]])
    lost = f" Samples were left out: {causes}." if causes else ""
    return f"No stimulus has a valid sample at each of the scores that are compared.{lost}"


def disagreement(case: dict[str, Any]) -> str:
    """Why a case's interval and its p point different ways; or nothing."""
    if case.get("verdict") not in TESTED or pd.isna(case["effect_low"]):
        return ""
    holds_zero = case["effect_low"] <= 0 <= case["effect_high"]
    if holds_zero and case["p"] <= ALPHA:
        return (
            f"The interval includes 0 though p is small. p asks whether these {case['stimuli']:,} "
            "stimuli differ by more than chance. The interval asks whether others would differ the "
            "same way, and these are too few, or too unlike, to say."
        )
    if not holds_zero and case["verdict"] != Verdict.SIGNIFICANT:
        return (
            "The interval excludes 0 though the family-wise p is not small. The interval makes no "
            "allowance for the number of cases, and a few stimuli can agree by luck. Go by p."
        )
    return ""


def cards(view: View) -> list[dict[str, Any]]:
    """The view's cases, each with its null, its words and its place among the view's layers."""
    tables, effects = view.tables, view.tables.null_effect
    return [
        case
        | {
            "null": None if effects is None else _null(effects[case["row"]]),
            "place": view.layers.index(case["layer"]),
            "effect_is": drawing.effect(view, tables.study.main_measure(case["version"]).label),
            "scores_compared": len(view.scores),
            "verdict_text": verdicts.of_case(case["verdict"], tests.claim(tables))
            if "verdict" in case
            else tests.shuffles_headline(tables),
            "why_untested": _why_untested(case, view),
        }
        for case in view.cases.to_dict("records")
    ]
