"""Recompute a random sample of a run's Φ values with PyPhi."""

from dataclasses import dataclass
from os import PathLike

from tomphi.errors import InputError, RunError
from tomphi.runs.finish import load_results
from tomphi.runs.manifest import Run

FIELDS = {"complex": "nodes", "Φ": "phi", "φ": "mechanism_phi", "φ_s": "system_phi"}


@dataclass(frozen=True)
class Check:
    """One sample under one version. `row` counts the rows of samples.csv from 0."""

    row: int
    version: str
    states: int
    largest_difference: float


def verify(
    run: str | PathLike[str] | Run, samples: int = 3, states: int = 2, seed: int = 0
) -> list[Check]:
    """Check stored means against the native engine, and its states against PyPhi.

    `states` of each sample's visited states go to PyPhi, or all of them if it is 0.
    Any disagreement raises `RunError`.
    """
    import numpy as np

    from tomphi.iit.limits import agree
    from tomphi.measures.phi import by_state, mean_phi
    from tomphi.network.transitions import state_by_node, with_prior
    from tomphi.studies.phi.analysis.cases import scalar
    from tomphi.studies.phi.stages.grid import Recipe
    from tomphi.studies.phi.study import STUDY

    run = Run(run)
    if run.manifest.kind != "phi":
        raise InputError(f"{run.folder} is a {run.manifest.kind} study: it has no Φ to verify")
    if samples < 1 or states < 0:
        raise InputError("verify needs 1 or more samples, and 0 (all) or more states")
    results = load_results(run)
    valid = np.flatnonzero(results.samples["valid"])
    if not len(valid):
        raise RunError(f"{run.folder} has no valid sample to verify")
    recipe = Recipe.of(STUDY.settings_of(run))
    random, checks = np.random.default_rng(seed), []
    for row in sorted(random.permutation(valid)[:samples].tolist()):
        counts, occupancy = (results.array(n, np.array([row])) for n in ("counts", "occupancy"))
        mask = np.zeros(len(counts[0]), dtype=bool)
        mask[random.permutation(np.flatnonzero(counts[0].any(axis=0)))[: states or None]] = True
        counts = with_prior(counts, recipe.prior)
        tpm = state_by_node(counts[0])
        for version in run.manifest.study["versions"]:
            stored = results.samples[scalar(version)].iloc[row]
            theirs, ours = (
                by_state(tpm, version, mask, engine, recipe.system)
                for engine in ("pyphi", "native")
            )
            mean = mean_phi(counts, occupancy, version, system=recipe.system)
            pairs = {"the stored mean Φ": (stored, mean.phi[0])}
            for what, name in FIELDS.items():
                if name in vars(ours):
                    pairs[f"PyPhi's {what}"] = vars(theirs)[name][mask], vars(ours)[name][mask]
            for what, (given, computed) in pairs.items():
                summed = what in ("PyPhi's Φ", "PyPhi's φ_s")  # in IIT 3.0, of rounded parts
                nodes = tpm.shape[1] if summed else None
                if not np.all(agree(version, given, computed, nodes)):
                    raise RunError(
                        f"sample {row}, IIT {version}, states {np.flatnonzero(mask).tolist()}: "
                        f"{what} is {given}, and the native engine gives {computed}"
                    )
            largest = max(float(np.nanmax(np.abs(a - b))) for a, b in pairs.values())
            checks.append(Check(row, version, int(mask.sum()), largest))
    return checks


def describe(checks: list[Check]) -> str:
    lines = [
        f"sample {check.row}, IIT {check.version}: {check.states} states, "
        f"largest difference {check.largest_difference:.1e}"
        for check in checks
    ]
    return "\n".join([*lines, f"PyPhi agrees on all {sum(c.states for c in checks)} states."])
