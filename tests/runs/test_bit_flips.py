"""One wrong bit in any stored file never changes a result, and the message's way out works."""

import random
import re
import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import pytest

import tomphi
from tests.released.unpacked import compute, unpack
from tomphi.errors import InputError, RunError
from tomphi.runs import hdf5, stored
from tomphi.runs.manifest import Run
from tomphi.runs.planning import planned

pytestmark = pytest.mark.xdist_group("flips")
SHARD_SECONDS = {"phi": 10, "mindreading": 0.001}
SHARED = {
    "manifest.json": 20,
    "manifest.copy.json": 20,
    "aggregated.json": 20,
    "tomphi-files.json": 10,
    "inputs/*": 35,
}
STAGES = {f"shards/{stage}/*": 30 for stage in ("score", "complete", "compare")}
FLIPS = {
    "phi": SHARED | {"results.h5": 70, "shards/extract/*": 50, "shards/phi/*": 40},
    "mindreading": SHARED | STAGES | {"results.json": 40},
}
READS = {"phi": "extract", "compare": "complete"}
ARRAYS = ["vector3", "vector4", "counts", "occupancy", "order"]


def loaded(run):
    results = tomphi.load_results(run)
    found = [table.to_csv() for table in results.tables.values()]
    if hasattr(results, "array"):
        found += [one.tobytes() for one in (results.null_effect, *map(results.array, ARRAYS))]
    return [*found, results.provenance["fingerprint"], results.provenance["study"], results.missing]


def merged(run):
    tomphi.aggregate(run, with_report=False)
    return {path.name: path.read_bytes() for path in run.glob("*.csv")}


def flip(path, at, bit):
    content = bytearray(path.read_bytes())
    content[at] ^= 1 << bit
    path.write_bytes(content)


@dataclass
class Case:
    study: Path
    run: Path
    whole: Path  # a copy that is never touched
    loaded: list
    merged: dict
    followed: set = field(default_factory=set)

    def restore(self):
        shutil.rmtree(self.run)
        shutil.copytree(self.whole, self.run)

    def compute_from(self, path):
        """Run again the shards that read this file. On one machine they give the same bits."""
        for stage in Run(self.whole).manifest.stages:
            for index, shard in enumerate(stage.shards):
                if path.stem in str(shard.tasks) or path.parent.name == READS.get(stage.name):
                    tomphi.shard(self.run, stage.name, index, force=True)

    def same_results(self, path):
        """Give the commands that read this file."""
        state = tomphi.status(self.run)
        if path.name == "tomphi-files.json" or path.parent != self.run:
            self.compute_from(path)
            return merged(self.run) == self.merged
        if (Run(self.run).manifest, loaded(self.run)) != (Run(self.whole).manifest, self.loaded):
            return False
        if state.results != "current":
            raise RunError(str(state))
        return True

    def follow(self, advice):
        """Do what a message says, and no more."""
        if "study file into the folder again" in advice:
            with planned(self.study, self.run, None, 10) as run:
                assert compute(run) == []
        elif re.search("[Rr]un or submit again|has to finish first", advice):
            with planned(self.run, None, None, 10) as run:
                assert compute(run)
        else:
            assert "`tomphi aggregate" in advice, advice
        assert (merged(self.run), loaded(self.run)) == (self.merged, self.loaded)
        assert tomphi.status(self.run).results == "current"

    def outcome(self, path):
        """Any other exception escapes. The way out is taken once for each wording of a message."""
        try:
            return "harmless" if self.same_results(path) else "CHANGED"
        except (InputError, RunError) as error:
            wording = re.sub(r"[0-9a-f]{24}|\d+", "", str(error))
            if wording not in self.followed:
                self.follow(str(error))
                self.followed.add(wording)
            return "refused"

    def flips(self, pattern, count):
        """A third fall within 100 bytes of an end, where a file has its version and checksum."""
        draw, found = random.Random(f"{self.study.stem} {pattern}"), Counter()
        for _ in range(count):
            self.restore()
            if pattern == "manifest.copy.json":  # which is read only if the first is damaged
                flip(self.run / "manifest.json", 0, 0)
            path = draw.choice(sorted(self.run.glob(pattern)))
            size = path.stat().st_size
            reach = min(100, size) if draw.random() < 1 / 3 else size
            at, bit = draw.randrange(-reach, reach), draw.randrange(8)
            flip(path, at, bit)
            try:
                found[self.outcome(path)] += 1
            except Exception as error:
                error.add_note(f"after flipping bit {bit} of byte {at} of {path}")
                raise
        return found


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder, found = unpack(tmp_path_factory.mktemp("flips")), {}
    for kind, seconds in SHARD_SECONDS.items():
        study, run = folder / f"{kind}.toml", folder / f"{kind}-run"
        study.write_text(study.read_text().replace("permutations = 3", "permutations = 1"))
        with planned(study, run, seconds, 10) as made:
            compute(made)
        tables = merged(run)
        whole = shutil.copytree(run, folder / f"{kind}-whole")
        found[kind] = Case(study, run, whole, loaded(run), tables)
    return found


def test_there_are_500_flips_over_every_stored_file(cases):
    assert sum(sum(counts.values()) for counts in FLIPS.values()) == 500
    for kind, counts in FLIPS.items():
        run = cases[kind].whole
        files = {path for path in run.rglob("*") if path.suffix in (".json", ".h5")}
        assert files == {path for pattern in counts for path in run.glob(pattern)}


@pytest.mark.parametrize(("kind", "pattern"), [(k, p) for k, own in FLIPS.items() for p in own])
def test_a_wrong_bit_changes_no_result(cases, kind, pattern):
    found = cases[kind].flips(pattern, FLIPS[kind][pattern])
    assert set(found) <= {"harmless", "refused"}
    assert found["harmless" if pattern in ("manifest.json", "tomphi-files.json") else "refused"]


@pytest.mark.parametrize(
    ("kind", "pattern"), [("phi", "results.h5"), *(("mindreading", p) for p in SHARED)]
)
def test_a_wrong_bit_in_the_version_does_not_pass_for_a_later_format(cases, kind, pattern):
    case = cases[kind]
    case.restore()
    path = min(case.run.glob(pattern))
    flip(path, len('{"format_version": '), 2)
    assert path.read_bytes().startswith(b'{"format_version": 7')
    assert case.outcome(path) in ("harmless", "refused")


@pytest.mark.parametrize("part", ["header", "values"])
def test_damaged_mean_states_are_not_taken_for_an_older_runs(cases, part):
    case = cases["phi"]
    case.restore()
    path = min(case.run.glob("shards/extract/*"))
    with h5py.File(path) as file:
        layers = next(iter(file.values())).values()
        means = next(one["means"] for one in layers if isinstance(one, h5py.Group))
        header = file.userblock_size + h5py.h5o.get_info(means.id).addr
        values = path.read_bytes().index(means.id.read_direct_chunk((0, 0))[1])
    flip(path, (header if part == "header" else values) + 12, 0)
    assert case.outcome(path) == "refused"


def test_without_the_shards_checksum_a_flip_changes_a_result(cases, monkeypatch):
    case = cases["mindreading"]
    case.restore()
    monkeypatch.setattr(hdf5, "intact", lambda path: True)
    path = min(case.run.glob("shards/score/*"))
    with h5py.File(path) as file:
        at = next(iter(file.values()))["logp"].id.get_offset()
    flip(path, at + 6, 0)
    assert case.outcome(path) == "CHANGED"


def test_without_the_results_checksum_a_flip_changes_them(cases, monkeypatch):
    case = cases["mindreading"]
    case.restore()
    monkeypatch.setattr(stored, "_ending", lambda body: b"}")
    path = case.run / "results.json"
    flip(path, re.search(rb'"logp_a": \[-\d', path.read_bytes()).end() - 1, 0)
    assert case.outcome(path) == "CHANGED"
