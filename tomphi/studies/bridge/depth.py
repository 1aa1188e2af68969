"""Set a Φ run of a battery beside a mindreading run of it."""

from pathlib import Path

from tomphi.errors import InputError
from tomphi.reporting import ties
from tomphi.runs.finish import load_results, outputs_in
from tomphi.runs.lock import locked
from tomphi.runs.manifest import Run
from tomphi.runs.outputs import page_and_figures
from tomphi.studies.bridge import by_depth, refuse_other_battery
from tomphi.studies.bridge.report import write_depth
from tomphi.tables.write import write_csv

GROUP = "depth"


def _of_kind(folder: Path, kind: str) -> Run:
    run = Run(folder)
    if run.manifest.kind != kind:
        raise InputError(
            f"{folder} holds a {run.manifest.kind} study; name the Φ run first, and the "
            "mindreading run second"
        )
    return run


def compare_runs(phi_run: Path, scores_run: Path, out: Path, layer: int | None = None) -> Path:
    """Write depth.csv and depth.html. The page shows one `layer`, or the mean of all."""
    phi, scored = _of_kind(phi_run, "phi"), _of_kind(scores_run, "mindreading")
    of_phi, results = load_results(phi), load_results(scored)
    battery, scores = results.materials.battery, results.tables.get("scores")
    if battery is None or scores is None:
        raise InputError(f"{scores_run} holds no model's scores on a battery")
    texts = {
        (one["task"], one["stimulus"]): phi.input(one["texts"])["stimulus"]
        for one in phi.input(phi.manifest.data)["stimuli"]
    }
    refuse_other_battery(texts, battery)
    if not set(phi.manifest.models) & set(scores["model"]):
        raise InputError(f"{scores_run} has no scores of {', '.join(phi.manifest.models)}")
    samples = of_phi.samples
    layers = sorted(set(samples["layer"]))
    if layer is not None and layer not in layers:
        raise InputError(f"{phi_run} has the layers {', '.join(map(str, layers))}, not {layer}")
    if out.is_file():
        raise InputError(f"{out} is a file; name a folder")
    shown = samples if layer is None else samples[samples["layer"] == layer]
    partial, notices = bool(of_phi.missing or results.missing), of_phi.notices + results.notices
    with locked(out, wait=True):
        outputs = outputs_in(out)
        if GROUP not in outputs.groups and (earlier := page_and_figures(out / "depth.html")):
            outputs.adopt(GROUP, [*earlier, "depth.csv"])  # format 1 kept no list
        with outputs.replacing(GROUP) as draft:
            write_csv(by_depth(samples, scores), draft / "depth.csv")
            table = by_depth(shown, scores, over_layers=True)
            own = layers if layer is None else [layer]
            write_depth(table, own, partial, draft, notices, ties.sentences(shown))
    return out / "depth.html"
