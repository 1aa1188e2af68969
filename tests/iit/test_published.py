"""Worked examples from the papers that define each version, to the digits that they print."""

import numpy as np
import pytest

from tomphi import iit
from tools.networks import unit_states

pytestmark = pytest.mark.xdist_group("iit")


def logistic(weights):
    """Albantakis et al. (2023), equation 60, with k = 4. weights[i, j] leads from i to j."""
    return 1 / (1 + np.exp(-4 * (2 * unit_states(len(weights)) - 1) @ weights))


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
