import numpy as np
import pytest

from tomphi.network import eigen


def gram(spectrum, size=203):
    random = np.random.default_rng(0)
    series = random.normal(size=(size, len(spectrum))) * spectrum + 0.3
    return series @ series.T


SPECTRA = {
    "decaying": np.arange(1, 301) ** -0.7,
    "flat": np.ones(300),
    "low rank": np.array([5, 4, 3, 2, 1.0]),
    "steep": 3.0 ** -np.arange(40),
}


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("name", SPECTRA)
def test_every_corner_matches_lapack(name, centred):
    matrix, sizes = gram(SPECTRA[name]), [9, 32, 33, 50, 50, 101, 150, 203]
    lower = np.tril(matrix) + np.triu(np.full_like(matrix, 7.0), 1)  # never to be read
    for size, (values, vectors) in zip(sizes, eigen.leading(lower, sizes, 4, centred), strict=True):
        centring = np.eye(size) - centred / size
        expected, axes = np.linalg.eigh(centring @ matrix[:size, :size] @ centring)
        np.testing.assert_allclose(values, expected[:-5:-1], rtol=1e-9)
        signs = np.sign((vectors * axes[:, :-5:-1]).sum(axis=0))
        np.testing.assert_allclose(vectors * signs, axes[:, :-5:-1], atol=1e-8)


def test_the_iteration_and_not_its_fallback_solves_an_ordinary_matrix(monkeypatch):
    monkeypatch.setattr(eigen, "_dense", None)
    matrix = gram(SPECTRA["decaying"])
    for values, vectors in eigen.leading(matrix, [101, 102, 103, 200], 4):
        corner = matrix[: len(vectors), : len(vectors)]
        np.testing.assert_allclose(corner @ vectors, vectors * values, atol=1e-8)
