"""A structure as a reader meets it. Its values are held to PyPhi's in test_complexes.py."""

import io
import itertools
import json

import numpy as np
import pytest

from tomphi import iit
from tomphi.errors import InputError
from tools import networks

A, B, C = networks.unit_states(3).T
GATES = np.stack([B | C, A & C, A ^ B], axis=1)
pytestmark = pytest.mark.xdist_group("iit")


def listed_relations(structure):
    """Every set of distinctions, by the definition."""
    sides = [
        [set(zip(p.nodes, p.state, strict=True)) for p in (d.cause, d.effect)]
        for d in structure.distinctions
    ]
    for degree in range(1, len(sides) + 1):
        for chosen in itertools.combinations(range(len(sides)), degree):
            unions = [sides[one][0] | sides[one][1] for one in chosen]
            if shared := set.intersection(*(unions if degree > 1 else sides[chosen[0]])):
                own = [structure.distinctions[one] for one in chosen]
                density = min(d.phi / len(union) for d, union in zip(own, unions, strict=True))
                yield tuple(structure.named(d.mechanism) for d in own), len(shared) * density


@pytest.mark.parametrize("family", ["long walk", "symmetric", "deterministic", "constant"])
def test_relations_are_those_of_the_definition(family):
    tpm = networks.families(4, 2)[family]
    for state in np.flatnonzero(networks.reachable(tpm))[:4]:
        found = iit.structure(tpm, state)
        every, counts = dict(listed_relations(found)), found.relation_counts()
        assert counts["count"].sum() == len(every)
        for degree, count, phi in counts.itertuples(index=False):
            own = [value for names, value in every.items() if len(names) == degree]
            assert (count, phi) == (len(own), pytest.approx(sum(own)))
        assert found.to_frame()["phi"].sum() + sum(every.values()) == pytest.approx(found.phi)
        listing = found.relations(200)
        assert listing["phi"].tolist() == pytest.approx(sorted(every.values(), reverse=True)[:200])
        assert listing["phi"].tolist() == pytest.approx([every[m] for m in listing["mechanisms"]])
        assert listing["mechanisms"].is_unique


def test_oizumi_2014_figure_12_as_text_and_as_a_table():
    found = iit.structure(GATES, (1, 0, 0), "3.0")
    assert str(found).splitlines()[:6] == [
        "IIT 3.0, A=1 B=0 C=0",
        "Φ = 1.91667 (a tie rule was used)",
        "Minimum partition: cuts A B → C",
        "6 concepts, Σφ = 1.66667",
        "  mechanism     φ          cause   effect",
        "  A=1           0.166667   B C     B",
    ]
    frame = found.to_frame().set_index("mechanism")
    assert frame.loc["B C", ["cause", "effect", "effect_phi"]].tolist() == ["A B", "A", 0.5]
    assert frame["share"].sum() == pytest.approx(found.phi)
    assert found.distinctions[0].cause.repertoire == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3])
    assert found.relation_counts().empty and found.relations().empty


def test_a_tie_is_printed_with_its_range_and_no_tie_is_not():
    tied = iit.structure(GATES, "100", cm=1 - np.eye(3))
    assert f"(tied: from {tied.phi_min:.6g} to {tied.phi_max:.6g})" in str(tied)
    assert "tie" not in str(iit.structure(networks.families(3, 0)["generic"], 0))


def test_every_way_to_name_a_state_and_a_subsystem():
    tpm, names = networks.families(3, 0)["generic"], ["x", "y", "z"]
    states = [6, np.int64(6), "011", (0, 1, 1), np.array([False, True, True])]
    systems = [5, [0, 2], ("z", "x"), np.array([2, 0]), {0, 2}]
    found = {
        iit.structure(tpm, s, nodes=n, labels=names) for s, n in zip(states, systems, strict=True)
    }
    assert len({repr(one) for one in found}) == 1
    assert str(found.pop()).splitlines()[0:3:2] == ["IIT 4.0, x=0 z=1", "Background: y=1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"state": 8}, "index from 0 to 7"),
        ({"state": True}, "3 values of 0 and 1"),
        ({"state": "10"}, r"got shape \(2,\)"),
        ({"state": "1x0"}, "other values"),
        ({"state": (1, -1, 1)}, "other values"),
        ({"state": "010"}, r"no state leads to \(0, 1, 0\)"),
        ({"nodes": 0}, "bit mask from 1 to 7"),
        ({"nodes": []}, "list of different nodes"),
        ({"nodes": [1, 0, 1]}, "list of different nodes"),
        ({"nodes": [True, False]}, "list of different nodes"),
        ({"nodes": ["A", "D"]}, r"by label \(A, B, C\)"),
        ({"nodes": 1.5}, "got 1.5"),
        ({"state": "110", "nodes": "B", "version": "3.0"}, "other nodes held as they are"),
        ({"labels": ["a", "a", "b"]}, "3 different names"),
        ({"tpm": [GATES, GATES]}, r"one network, got a batch of shape \(2,\)"),
        ({"tpm": np.full((128, 7), 0.5), "version": "3.0"}, "limited to 6 nodes"),
        ({"version": "2026"}, "version: expected"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        iit.structure(**{"tpm": GATES, "state": 1, **arguments})


@pytest.mark.parametrize("limit", [-1, 10_001, 2.5])
def test_the_listing_is_bounded(limit):
    with pytest.raises(InputError, match="0 to 10,000 relations"):
        iit.structure(GATES, 1).relations(limit)


@pytest.mark.parametrize("version", ["3.0", "4.0"])
@pytest.mark.parametrize("family", ["long walk", "constant"])
def test_the_figure_has_a_bar_for_each_distinction_and_labels_stay_text(version, family):
    tpm = networks.families(3, 0)[family]
    state = np.flatnonzero(networks.reachable(tpm))[0]
    found = iit.structure(tpm, state, version, labels=["$x^", "\\frac$", "<b>"])
    figure = found.figure()
    figure.savefig(io.BytesIO(), format="png")
    bars = [bar.get_width() for bar in figure.axes[3].containers[0]]
    assert bars == [d.phi for d in found.distinctions] and bool(bars) == (family == "long walk")
    assert json.loads(json.dumps(found.plain()))["phi"] == found.phi


def test_the_largest_structure_prints_in_a_page_and_counts_exactly():
    found = iit.structure(networks.logistic(0.2 * np.eye(8) + 0.1), 0)
    counts = found.relation_counts()
    assert len(found.distinctions) > 200 and len(str(found).splitlines()) < 45
    assert sum(counts["count"]) > 2**100 and isinstance(counts["count"].iloc[50], int)
    assert counts["phi"].sum() + found.to_frame()["phi"].sum() == pytest.approx(found.phi)
    assert len(found.relations(1000)) == 1000
