"""The functions' default versions differ, so whatever is printed names its own."""

import copy
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest

from tomphi import iit
from tomphi.iit.limits import MAX_NODES

NOISY_COPIES = 0.1 + 0.8 * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
COINS = np.full((4, 2), 0.5)
every_version = pytest.mark.parametrize("version", MAX_NODES)
both_functions = pytest.mark.parametrize("compute", [iit.phi, iit.maximal_complex])
pytestmark = pytest.mark.xdist_group("iit")


def versions_in(text):
    return set(re.findall(r"IIT ([\w.-]+)", text))


@every_version
@both_functions
def test_a_result_keeps_and_prints_its_version_and_its_phi(compute, version):
    result = compute(NOISY_COPIES, version)
    assert result.version == version
    assert versions_in(str(result)) == versions_in(repr(result)) == {version}
    printed = re.search(r" phi: \[(.*)\]", str(result))[1]
    assert list(map(float, printed.split())) == pytest.approx(result.phi, abs=1e-6)
    assert pickle.loads(pickle.dumps(result)).version == version


@both_functions
@pytest.mark.parametrize("networks", [0, 1000])
def test_a_batch_prints_in_a_page(compute, networks):
    printed = str(compute(np.broadcast_to(NOISY_COPIES, (networks, 4, 2)), "4.0"))
    assert versions_in(printed) == {"4.0"} and f"({networks}, 4)" in printed
    assert len(printed.splitlines()) < 20


@every_version
def test_a_structure_and_its_parts_print_their_version(version):
    structure = iit.structure(NOISY_COPIES, 1, version)
    results = [structure, structure.distinctions[0], structure.to_frame()]
    results += [iit.complexes(NOISY_COPIES, 1, version), structure.figure().get_suptitle()]
    if version != "3.0":
        results += [structure.relations(), structure.relation_counts()]
    assert [versions_in(str(result)) for result in results] == [{version}] * len(results)


@every_version
def test_finding_nothing_names_the_version_too(version):
    complexes = iit.complexes(COINS, 0, version)
    assert complexes == [] and str(complexes) == f"[IIT {version}: no complex]"
    assert str(copy.deepcopy(complexes)) == str(complexes)
    assert versions_in(str(iit.structure(COINS, 0, version))) == {version}


def test_importing_the_engine_loads_neither_matplotlib_nor_numba():
    script = "import sys, tomphi.iit; assert not {'matplotlib', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
