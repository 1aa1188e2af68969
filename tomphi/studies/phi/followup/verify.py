"""Recompute a random sample of a run's Φ values with PyPhi."""

from dataclasses import dataclass
from os import PathLike

import numpy as np

from tomphi.errors import InputError, RunError
from tomphi.iit.limits import agree
from tomphi.measures.catalog import PHI, SUM_PHI_D
from tomphi.measures.phi import by_state, mean_phi
from tomphi.network.transitions import state_by_node, with_prior
from tomphi.runs.finish import load_tables
from tomphi.runs.manifest import Run
from tomphi.studies.phi.tables import Tables

FIELDS = {"complex": "nodes", "Φ": "phi", "φ": "mechanism_phi", "φ_s": "system_phi"}


@dataclass(frozen=True)
class Check:
    """One sample under one version. `row` counts the rows of samples.csv from 0."""

    row: int
    version: str
    states: int
    largest_difference: float


def _check(tables: Tables, row: int, version: str, network: int, wanted: np.ndarray) -> Check:
    """`wanted` masks the states of the sample's `network` that go to PyPhi."""
    study = tables.study
    counts, occupancy = tables.networks(row)
    counts = with_prior(counts, study.prior)
    tpm = state_by_node(counts[network])
    theirs = by_state(tpm, version, wanted, "pyphi", study.system)
    ours = by_state(tpm, version, wanted, "native", study.system)
    mean = mean_phi(counts, occupancy, version, system=study.system)
    stored = tables.samples.iloc[row]
    pairs = {"the stored mean Φ": (stored[PHI.column(version)], mean.phi.mean())}
    if (name := SUM_PHI_D.column(version)) in stored:
        pairs["the stored mean Σφ_d"] = stored[name], mean.mechanism_phi.mean()
    for symbol, name in FIELDS.items():
        if hasattr(ours, name):
            pairs[f"PyPhi's {symbol}"] = getattr(theirs, name)[wanted], getattr(ours, name)[wanted]
    for what, (claimed, computed) in pairs.items():
        summed = what in ("PyPhi's Φ", "PyPhi's φ_s")  # in IIT 3.0, of rounded parts
        if not np.all(agree(version, claimed, computed, study.nodes if summed else None)):
            raise RunError(
                f"sample {row}, IIT {version}, states {np.flatnonzero(wanted).tolist()}: "
                f"{what} is {claimed}, and the native engine gives {computed}"
            )
    largest = max(float(np.nanmax(np.abs(a - b))) for a, b in pairs.values())
    return Check(row, version, int(wanted.sum()), largest)


def verify(
    run: str | PathLike[str] | Run, samples: int = 3, states: int = 2, seed: int = 0
) -> list[Check]:
    """Check a Φ study's stored means against the native engine, and its states against PyPhi.

    Args:
        run: the folder of a finished run.
        samples: how many valid samples are drawn.
        states: how many of each one's visited states go to PyPhi; 0 is all. In an ensemble they
            are those of one of its subnetworks, and its mean is checked over them all.
        seed: decides both draws.

    Returns:
        For each sample and version, its `row`, `version`, `states` and `largest_difference`. Any
        disagreement raises `RunError`.
    """
    run = Run(run)
    if run.manifest.kind != "phi":
        raise InputError(f"{run.folder} is a {run.manifest.kind} study: it has no Φ to verify")
    if samples < 1 or states < 0:
        raise InputError("verify needs 1 or more samples, and 0 (all) or more states")
    tables: Tables = load_tables(run)
    valid = np.flatnonzero(tables.samples["valid"])
    if not len(valid):
        raise RunError(f"{run.folder} has no valid sample to verify")
    random = np.random.default_rng(seed)
    checks = []
    for row in sorted(random.permutation(valid)[:samples].tolist()):
        counts, _ = tables.networks(row)
        network = int(random.integers(len(counts)))
        reached = counts[network].any(axis=0)
        wanted = np.zeros_like(reached)
        wanted[random.permutation(np.flatnonzero(reached))[: states or None]] = True
        checks += [
            _check(tables, row, version, network, wanted) for version in tables.study.versions
        ]
    return checks


def describe(checks: list[Check]) -> str:
    """What `tomphi verify` prints."""
    lines = [
        f"sample {check.row}, IIT {check.version}: {check.states} states, "
        f"largest difference {check.largest_difference:.1e}"
        for check in checks
    ]
    return "\n".join([*lines, f"PyPhi agrees on all {sum(c.states for c in checks)} states."])
