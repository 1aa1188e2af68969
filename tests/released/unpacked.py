"""The released version's runs, as if it had made them in a test's own folder."""

import hashlib
import io
import json
import lzma
import sys
import tarfile
import zlib
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import tomphi
from tests.released.remake import ARCHIVE, LATER_ARCHIVE, MADE_IN, PYTHON
from tomphi.runs.manifest import Run, Versions
from tomphi.studies.phi.analysis.cases import COUNTED

ADDED = ["independence_p", "total_stimuli", "labellings"]  # columns that the release lacks
ADDED += ["mean_phi", "baseline", "detectable", "detectable_familywise"]
ADDED += ["reliability", "reliability_net", "reliability_cells"]
ADDED += ["phi_min4", "phi_max4", "phi_s_zero4", "mean_phi_min", "mean_phi_max", "phi_s_zero"]
ADDED += ["measure", "mean", "chance_criteria", *(f"chance_{name}" for name in COUNTED)]
ADDED += ["lag", "downsample", "sets"]
ADDED_TABLES = ["signal", "comparisons", "measures", "splits", "both_right"]


@cache
def packed():
    return lzma.decompress(ARCHIVE.read_bytes())


def relocated(text, folder):
    return text.replace(str(PYTHON), sys.executable).replace(str(MADE_IN), str(folder))


def unpack(folder):
    """Only paths change, and the digests of the scripts that hold them."""
    with tarfile.open(fileobj=io.BytesIO(packed())) as archive:
        archive.extractall(folder, [one for one in archive if not one.issym()], filter="data")
    for pattern in ("manifest.json", "*.sbatch", "site.json", "batches/*.json"):
        for path in folder.rglob(pattern):
            path.write_text(relocated(path.read_text(), folder))
    for path in folder.rglob("site.json"):
        site = json.loads(path.read_text())
        for stage in site["scripts"]:
            text = json.dumps([1, path.with_name(f"{stage}.sbatch").read_text()])
            site["scripts"][stage] = hashlib.sha256(text.encode()).hexdigest()[:24]
        path.write_text(json.dumps(site))
    return folder


def unpack_later(folder):
    """The second release's runs, into the first one's folder. Their manifests have checksums."""
    with tarfile.open(LATER_ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    for path in folder.glob("later/**/manifest*.json"):
        body, checked, _ = relocated(path.read_text(), folder).partition(', "crc32"')
        path.write_text(body + f', "crc32": "{zlib.crc32(body.encode()):08x}"}}' * bool(checked))
    return folder / "later"


@cache
def later_docs():
    with tarfile.open(LATER_ARCHIVE) as archive:
        pages = [one for one in archive if one.name.endswith(".md")]
        return {one.name.split("/")[-1]: archive.extractfile(one).read().decode() for one in pages}


def shards(run):
    """A file that is written again has another inode."""
    return {path.relative_to(run): path.stat().st_ino for path in run.glob("shards/*/*.h5")}


def compute(run):
    """Run what is missing, in this process. Returns the stages that had any."""
    missing = tomphi.status(run).missing
    for stage, indices in missing.items():
        for index in indices:
            tomphi.shard(run, stage, index)
    return list(missing)


def tables(run):
    return {path.stem: pd.read_csv(path) for path in sorted(run.glob("*.csv"))}


def spare(run):
    """Mark a Φ run as one that the Φ stage's changes do not concern: it goes on."""
    manifest = Run(run).manifest
    Run(run).save(replace(manifest, versions=Versions({"phi": 4})))
    return run


def keep_the_old_test(study):
    study.write_text(f'markov_df = "observed"\n{study.read_text()}')
    return study


def _without_signs(signal):
    """The releases gave Φ's AUC no direction, and held that of its vector at a half or more."""
    aucs, of_phi = signal[["auc", "net_auc"]], signal["step"].str.startswith("phi")
    aucs = aucs.mask(of_phi, np.maximum(aucs, 1 - aucs), axis=0)
    return signal.assign(**aucs.mask(signal["step"].str.startswith("vec"), aucs.clip(0.5), axis=0))


def agreeing(found, wanted):
    """Which rows are the same, but for another CPU's rounding in float32."""
    found = found.drop(columns=[name for name in ADDED if name not in wanted], errors="ignore")
    assert list(found) == list(wanted) and len(found) == len(wanted)
    if "step" in found:
        found, wanted = _without_signs(found), _without_signs(wanted)
    same = np.ones(len(found), bool)
    for name in found:
        pair = found[name].to_numpy(), wanted[name].to_numpy()
        if all(values.dtype.kind in "fi" for values in pair):
            same &= np.isclose(*pair, rtol=1e-3, atol=1e-3, equal_nan=True)
        else:
            same &= pair[0].astype(str) == pair[1].astype(str)
    return same


def assert_same_tables(found, wanted):
    found = {name: one for name, one in found.items() if name in wanted or name not in ADDED_TABLES}
    assert list(found) == list(wanted) and len(found) >= 2
    assert [name for name in found if not agreeing(found[name], wanted[name]).all()] == []
