"""A study of maximal complexes, the 2026 formalism, and the range of Φ over ties."""

import subprocess

import numpy as np
import pytest

import tomphi
from tests.runs.small import fresh
from tomphi import iit
from tomphi.measures import phi
from tomphi.network.transitions import state_by_node
from tomphi.studies.phi.settings import Recipe
from tomphi.studies.phi.stages.samples import columns
from tools import networks

pytestmark = pytest.mark.xdist_group("complexes")
TAGS = {"3.0": "3", "4.0": "4", "4.0-2026": "4_2026"}
KEYS = {"layers": [1], "spans": ["entire"], "attention": ["standardized"], "controls": ["temporal"]}
COMPLEX = KEYS | {"system": "complex", "versions": list(TAGS), "permutations": 19, "surrogates": 1}


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_model):
    own = fresh(tmp_path_factory.mktemp("complexes"), tiny_model)
    own.compute(**COMPLEX)
    return own


def by_hand(results, compute, version):
    """The valid samples, and a function that averages any value of their states."""
    valid = results.samples[results.samples["valid"]]
    occupancy = results.array("occupancy", valid.index)
    found = compute(state_by_node(results.array("counts", valid.index)), version)
    weights = occupancy * np.isfinite(found.phi)
    return valid, found, lambda values: np.average(np.nan_to_num(values), 1, weights)


@pytest.mark.parametrize(("version", "tag"), TAGS.items())
def test_each_sample_has_its_complexes_phi(study, version, tag):
    results = tomphi.load_results(study.out)
    valid, found, mean = by_hand(results, iit.maximal_complex, version)
    np.testing.assert_allclose(valid[f"phi{tag}"], mean(found.phi))
    sizes = networks.unit_states(3).sum(axis=1)
    np.testing.assert_allclose(valid[f"complex_nodes{tag}"], mean(sizes[found.nodes]))
    np.testing.assert_allclose(results.array(f"vector{tag}", valid.index).sum(1), mean(found.phi))
    shown = results.sample(valid.index[0])
    own = shown.phi_by_state.dropna()
    assert np.average(own[f"phi{tag}"], weights=own["tokens"]) == pytest.approx(mean(found.phi)[0])
    masks = [int(one[::-1], 2) for one in own[f"complex{tag}"].replace("-", "0")]
    assert masks == found.nodes[0, shown.phi_by_state[f"phi{tag}"].notna()].tolist()
    assert f"IIT {version}: " in str(shown)
    assert {f"phi{tag}", f"vector{tag}"} <= set(results.signal["step"])
    assert results.calibrated.query("version == @version")["p"].notna().all()


def test_shuffles_and_robustness_use_the_complex_too(study):
    """The run's shuffles and robustness's are computed apart, and the observed row is by hand."""
    results = tomphi.load_results(study.out)
    case = results.calibrated.query("version == '4.0-2026'").index[0]
    found = tomphi.robustness(study.out, case, vary=["signs"], workers=1, progress=False)
    table, names = found.table.set_index("signs"), ["mean_phi_min", "mean_phi_max", "phi_s_zero"]
    own = table.loc["loadings"]
    wanted = results.calibrated.loc[case, ["effect", "p", "mean_phi"]]
    assert own[wanted.index].tolist() == pytest.approx(wanted.tolist())
    assert own[names].tolist() == pytest.approx(results.criteria.loc[case, names].tolist())
    names += ["effect_at_min", "effect_at_max", "p_at_min", "p_at_max"]
    assert table.loc["flipped", names].tolist() == pytest.approx(own[names].tolist())
    assert "maximal complex" in str(found) and "over the choices in ties" in str(found)


def test_the_report_says_what_phi_is_of(study):
    page = tomphi.report(study.out).read_text(encoding="utf-8")
    for text in (
        "each state&#39;s maximal complex",
        "Under IIT 4.0-2026, φ_s is 0 for",
        "over the choices in ties",
    ):
        assert text in page


def test_verify_holds_the_complex_to_pyphis(study, pyphi_python):
    command = [pyphi_python, "-m", "tomphi", "verify", study.out, "--samples", "1"]
    assert "PyPhi agrees on all 6 states" in subprocess.check_output(command, text=True)


def test_flipping_the_signs_moves_phi_and_not_its_range(small):
    first = tomphi.load_results(small.out)
    valid, found, mean = by_hand(first, iit.phi, "4.0")
    np.testing.assert_allclose(valid["phi_min4"], mean(found.phi_min))
    np.testing.assert_allclose(valid["phi_s_zero4"], mean(found.system_phi == 0), atol=1e-12)
    assert f"φ_s is 0 for {valid['phi_s_zero4'].mean():.0%} of" in " ".join(first.findings)
    assert list(small.compute(signs="flipped")) == ["phi"]
    flipped = tomphi.load_results(small.out).samples.loc[valid.index]
    assert not np.allclose(flipped["phi4"], valid["phi4"], rtol=0.1)
    for name in ("phi_min4", "phi_max4"):
        np.testing.assert_allclose(flipped[name], valid[name], rtol=1e-9)


def test_a_batch_too_large_for_one_call_gives_the_same_means(monkeypatch):
    counts = np.random.default_rng(0).integers(4, size=(7, 8, 8))
    whole = phi.mean_phi(counts, counts.sum(axis=2), "4.0")
    monkeypatch.setattr(phi, "VALUES_A_CALL", 130)
    for name, values in vars(phi.mean_phi(counts, counts.sum(axis=2), "4.0")).items():
        np.testing.assert_array_equal(values, vars(whole)[name])


@pytest.mark.parametrize("nodes", [6, 7, 8])
def test_a_shuffles_vector_can_hold_the_phi_of_a_large_network(nodes):
    found = iit.phi(networks.logistic(0.2 * np.eye(nodes) + 0.1), "4.0", np.arange(2**nodes) == 0)
    recipe = Recipe(nodes=nodes, versions=("4.0",), engine="native", surrogates=0)
    stored = columns.blank((1,), recipe, observed=False)["vector4"]
    stored[0] = found.by_mechanism[0]
    assert found.phi[0] > 2.0**2 ** (nodes - 2)
    assert stored.sum(dtype=float) == pytest.approx(found.phi[0], rel=1e-6)
