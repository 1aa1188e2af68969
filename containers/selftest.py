"""The self-test of each image: `apptainer test phi.sif`, `apptainer test --nv extract.sif`."""

import importlib.util
import os
import sys

import numpy as np


def check(holds: bool, claim: str) -> None:
    print(f"{'ok' if holds else 'FAILED'}: {claim}", flush=True)
    if not holds:
        sys.exit(1)


def phi() -> None:
    from numba.core import event

    import tomphi.cli
    import tomphi.commands  # noqa: F401
    from tomphi import iit
    from tomphi.compile import compile_all
    from tomphi.iit.limits import agree
    from tomphi.registry import KINDS
    from tomphi.runs.kinds import study_of

    for kind in KINDS:
        study_of(kind).preload()
    check(importlib.util.find_spec("torch") is None, "there is no torch")

    class Compilations(event.Listener):
        def on_start(self, started: event.Event) -> None:
            check(False, f"every kernel is compiled; {started.data['dispatcher']} is not")

        def on_end(self, ended: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Compilations()):
        compile_all()
    print("ok: every kernel is compiled")
    tpm = np.random.default_rng(0).random((4, 2))
    for version in ("3.0", "4.0"):
        ours, theirs = (iit.phi(tpm, version, engine=name).phi for name in ("native", "pyphi"))
        check(ours.any() and agree(version, ours, theirs).all(), f"IIT {version} agrees with PyPhi")


def extract() -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"  # as in a task
    import torch

    import tomphi.cli
    import tomphi.studies.phi.stages.extract.compute
    import tomphi.studies.phi.study  # noqa: F401
    from tomphi.models import selftest
    from tomphi.models.devices import gpu_offered

    check(all(map(importlib.util.find_spec, ["bitsandbytes", "peft"])), "bitsandbytes and peft")
    device = "cuda" if gpu_offered() else "cpu"
    print(f"torch {torch.__version__}; " + ("a GPU is here" if device == "cuda" else "no GPU here"))
    for holds, claim in selftest.checks(device):
        check(holds, claim)


if __name__ == "__main__":
    {"phi": phi, "extract": extract}[sys.argv[1]]()
