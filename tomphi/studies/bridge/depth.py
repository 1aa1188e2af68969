"""Set a Φ run of a battery beside a mindreading run of it."""

from pathlib import Path

from tomphi.errors import InputError
from tomphi.runs.finish import require_results
from tomphi.runs.manifest import Run
from tomphi.runs.status import results_state
from tomphi.studies.bridge import by_depth, refuse_other_battery
from tomphi.studies.bridge.report import write_depth
from tomphi.studies.mindreading.results import load_results
from tomphi.studies.phi.stored import load_results as load_phi
from tomphi.tables import write_csv


def _finished(folder: Path, kind: str) -> Run:
    run = Run(folder)
    if run.manifest.kind != kind:
        raise InputError(
            f"{folder} holds a {run.manifest.kind} study; name the Φ run first, and the "
            "mindreading run second"
        )
    require_results(run)
    return run


def compare_runs(phi_run: Path, scores_run: Path, out: Path, layer: int | None = None) -> Path:
    """Write depth.csv and depth.html. The page shows one `layer`, or the mean of all."""
    phi, scored = _finished(phi_run, "phi"), _finished(scores_run, "mindreading")
    results = load_results(scored)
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
    samples = load_phi(phi.folder).samples
    layers = sorted(set(samples["layer"]))
    if layer is not None and layer not in layers:
        raise InputError(f"{phi_run} has the layers {', '.join(map(str, layers))}, not {layer}")
    if out.is_file():
        raise InputError(f"{out} is a file; name a folder")
    write_csv(by_depth(samples, scores), out / "depth.csv")
    shown = samples if layer is None else samples[samples["layer"] == layer]
    partial = "partial" in (results_state(phi), results_state(scored))
    table = by_depth(shown, scores, over_layers=True)
    return write_depth(table, layers if layer is None else [layer], partial, out)
