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


@pytest.mark.parametrize("seed", range(12))
def test_any_size_count_and_choice_of_rows_matches_lapack(seed):
    random = np.random.default_rng(seed)
    matrix = gram(np.arange(1, 200) ** -random.uniform(0.1, 1.5)) * 10.0 ** random.integers(-9, 9)
    rows, count = random.permutation(203)[: random.integers(33, 203)], random.integers(2, 10)
    ((values, vectors),) = eigen.leading(np.tril(matrix), [len(rows)], count, rows=rows)
    expected, axes = np.linalg.eigh(matrix[np.ix_(rows, rows)])
    np.testing.assert_allclose(values, expected[::-1][:count], rtol=1e-9)
    np.testing.assert_allclose(
        np.abs(vectors.T @ axes[:, ::-1][:, :count]), np.eye(count), atol=1e-7
    )


@pytest.mark.parametrize("gap", [1e-4, 1e-8, 1e-12, 0])
def test_eigenvalues_that_are_nearly_or_quite_equal_are_both_found(gap):
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(120, 120)))[0]
    spectrum = np.r_[9, 5 + 5 * gap, 5, 2, np.linspace(1, 0.01, 116)]
    ((values, vectors),) = eigen.leading(axes * spectrum @ axes.T, [120], 4)
    np.testing.assert_allclose(values, spectrum[:4], rtol=1e-9)
    np.testing.assert_allclose(vectors @ vectors.T, axes[:, :4] @ axes[:, :4].T, atol=1e-6)
