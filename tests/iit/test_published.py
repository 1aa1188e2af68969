"""Worked examples from the papers that define each version, to the digits that they print."""

import json

import numpy as np
import pytest

from tomphi import iit
from tomphi.iit import iit3, limits
from tomphi.iit.connections import mask_of, members, subsets_of
from tools.networks import logistic, unit_states

pytestmark = pytest.mark.xdist_group("iit")


def test_oizumi_2014_figure_12_or_and_xor():
    a, b, c = unit_states(3).T
    result = iit.phi(np.stack([b | c, a & c, a ^ b], axis=1), "3.0")
    assert result.phi[0b001] == pytest.approx(23 / 12, abs=1e-5)
    concepts = [0, 1 / 6, 1 / 6, 1 / 4, 1 / 4, 0, 1 / 3, 1 / 2]
    assert result.mechanism_phi[0b001] == pytest.approx(concepts, abs=1e-6)


def test_albantakis_2023_figure_1_three_logistic_units():
    weights = np.array([[-0.2, 0.7, 0.2], [0.7, -0.2, 0], [0, -0.8, 0.2]])
    assert iit.phi(logistic(weights), "4.0").system_phi[0b110] == pytest.approx(0.13, abs=0.005)


def test_albantakis_2023_figure_6c_a_cycle_of_six():
    result = iit.phi(logistic(np.roll(np.eye(6), 1, axis=1)), "4.0")
    assert 1.74 <= result.system_phi[1] < 1.75
    assert result.phi[1] == pytest.approx(7.65, abs=0.005)


@pytest.fixture(scope="module")
def weights(shared):
    found = json.loads((shared / "iit" / "iit4-weights.json").read_text())
    return {name: np.array(values) for name, values in found.items()}


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def printed(value, text):
    """Whether it is so when rounded or cut off, as the paper does both."""
    step = 10.0 ** -len(text.partition(".")[2])
    return -step / 2 <= value - float(text) < step


@pytest.mark.parametrize(
    ("name", "state", "wanted"),
    [
        ("fig6a", "100000", {"A B": (".05", ".48")}),
        ("fig6b", "100000", {"A B": (".53", "2.74"), "C D": (".45", "3.18")}),
        ("fig6e", "100000", {"A B E F": (".27", "3.24"), "C D": (".08", "1.32")}),
        ("fig7", "11001", {"A B C D E": ("1.1", "22.26")}),
    ],
)
def test_albantakis_2023_complexes(weights, name, state, wanted):
    for cm in (None, weights[name] != 0):
        found = {
            s.named(members(s.nodes)): s
            for s in iit.complexes(logistic(weights[name]), state, cm=cm)
        }
        assert next(iter(found)) == next(iter(wanted))
        for nodes, (phi_s, phi) in wanted.items():
            assert printed(found[nodes].system_phi, phi_s) and printed(found[nodes].phi, phi)


def test_albantakis_2023_figures_6e_whole_and_7c(weights):
    assert printed(iit.structure(logistic(weights["fig6e"]), "100000").system_phi, ".15")
    held_off = iit.structure(logistic(weights["fig7"])[:16, :4], "1100")
    assert printed(held_off.system_phi, ".11") and printed(held_off.phi, "3.35")


@pytest.mark.parametrize(
    ("name", "state", "phi_s", "published", "ours"),
    [("fig6d", "100000", "1.05", "11452", "12394.6"), ("fig7", "11000", "1.31", "18.55", "19.317")],
)
def test_albantakis_2023_figures_6d_and_7b_took_the_lesser_of_two_tied_purviews(
    weights, name, state, phi_s, published, ours
):
    (found,) = iit.complexes(logistic(weights[name]), state)
    assert printed(found.system_phi, phi_s) and printed(found.phi_min, published)
    assert found.phi == found.phi_max and printed(found.phi, ours)


@pytest.mark.parametrize(("panel", "phi_s"), [("a", ".3393"), ("b", ".0628"), ("c", ".1477")])
def test_marshall_2023_figure_2(weights, panel, phi_s):
    assert printed(
        iit.structure(logistic(weights[f"marshall_fig2{panel}"], 3), 0).system_phi, phi_s
    )


def test_hanson_and_walkers_networks(shared):
    """A notebook's output stands in where no value was published. PyPhi 1 rounds differently."""
    rows = lines(shared / "iit" / "hanson-walker.jsonl")
    assert len(rows) == 10
    for row in rows:
        found = iit.structure(row["tpm"], row["state"], "3.0")
        if row["published"]:
            assert limits.agree("3.0", found.phi, row["published"]), row["notebook"]
        else:
            assert found.phi == pytest.approx(row["notebook_output"], rel=2e-5), row["notebook"]


# In these states PyPhi 1 gives one mechanism's larger cause purviews φ = 0.166666, and this one
# 0.166667, so it sees no tie. All are 1/6.
ROUNDED = {
    "A2_C0___10_149.json": ("2 3 8 12", (2,), (1,)),
    "A2_C0___14_149.json": ("21", (1, 2, 3), (0, 2, 3)),
    "A2_C0___40_149.json": ("10 17 19", (1,), (1,)),
    "A4_C0___48_149.json": ("19", (1,), (0,)),
}


def preferring(monkeypatch, mechanism, purview):
    usual = iit3.preference

    def preference(n, nodes, inputs):
        table, own = usual(n, nodes, inputs).copy(), subsets_of(nodes).tolist()
        if mask_of(mechanism) in own and mask_of(purview) in own:
            row, first = table[0, own.index(mask_of(mechanism))], own.index(mask_of(purview))
            row[:] = sorted(row.tolist(), key=lambda one: one != first)
        return table

    monkeypatch.setattr(iit3, "preference", preference)


def matches(agent, published):
    n = len(published["state"])  # the motors feed nothing back
    tpm, cm = np.array(agent["tpm"])[:, :n], np.array(agent["cm"])[:n, :n]
    ours = [0, 0, 0, 0]
    for one in iit.complexes(tpm, published["state"], "3.0", cm=cm)[:1]:
        ours = [one.nodes, one.phi, len(one.distinctions), sum(d.phi for d in one.distinctions)]
    theirs = [published[name] for name in ("Phi", "num_distinctions", "sum_phi")]
    return ours == pytest.approx([mask_of(published["major_complex"]), *theirs], abs=1e-5)


def test_albantakis_2021_animats(shared, monkeypatch):
    agents = lines(shared / "iit" / "animats.jsonl")
    assert sum(len(agent["Phi_3_0"]["states"]) for agent in agents) == 596
    for agent in agents:
        states = agent["Phi_3_0"]["states"]
        differing = [number for number, one in states.items() if not matches(agent, one)]
        expected, *choice = ROUNDED.get(agent["file"], [""])
        assert differing == expected.split(), agent["file"]
        for number in differing:
            with monkeypatch.context() as patch:
                preferring(patch, *choice)
                assert matches(agent, states[number])
