"""Φ of any time series, or of a TPM, by the steps that the study applies to hidden states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.iit import given as forms
from tomphi.iit import limits
from tomphi.network import given, independence, streams, transitions
from tomphi.network.integration import averaged, by_state, surrogate_phi
from tomphi.network.pca import principal_components
from tomphi.network.search import span_representation
from tomphi.series.labels import MAX_LABEL_DIGITS as MAX_LABEL_DIGITS
from tomphi.series.labels import check_order
from tomphi.series.labels import state_label as state_label
from tomphi.series.result import FORMAT as FORMAT
from tomphi.series.result import Integration as Integration
from tomphi.series.result import SeriesPhi as SeriesPhi
from tomphi.tables.matrix import Matrix, read_matrix

MAX_VALUES = 10**8
OWN_NODES = 5  # up to this many channels are the nodes themselves
COMPONENTS = 4
TRANSITIONS_A_STATE = 3
FEW_ROWS = 64  # a longer table is a TPM by its shape only if it also holds fractions of 1


@dataclass(frozen=True)
class _Asked:
    versions: list[str]
    engine: str
    system: str
    cm: np.ndarray | None

    def check(self, nodes: int) -> None:
        sparse = self.system == "complex" and self.cm is not None
        if sparse and nodes <= max(limits.MAX_NODES.values()):
            return  # the connections may leave only small candidates, which the engine checks
        for version in self.versions:
            limits.check_nodes(version, nodes)


def phi(
    data: Any,
    *,
    tpm: bool | None = None,
    nodes: int | None = None,
    standardize: bool = False,
    versions: str | Sequence[str] = ("3.0", "4.0"),
    markov_df: str = "moments",
    surrogates: int = 0,
    engine: str = "native",
    encoding: str | None = None,
    system: str = "whole",
    cm: Any = None,
) -> SeriesPhi:
    """Test the assumptions and compute Φ.

    Args:
        data: a file, a DataFrame or an array: time by channels, or a TPM. Or PyPhi's `Substrate`.
        tpm: whether it is a TPM. None goes by its shape.
        nodes: fewer than the channels takes that many principal components.
        standardize: give each channel unit variance before the components are taken.
        surrogates: also give Φ less the mean Φ of this many series with uncoupled nodes.
        encoding: of a file that is not Unicode. None guesses it, and logs the guess.
        system: "whole", or "complex" for Φ of each state's maximal complex.
        cm: a TPM's connectivity matrix, as a file or an array: 1 where a row's node is an input.
    """
    versions = [versions] if isinstance(versions, str) else list(dict.fromkeys(versions))
    for version in versions or [""]:
        limits.check_names(version, engine)
    if markov_df not in ("moments", "observed", "full"):
        raise InputError(f"markov_df: expected 'moments', 'observed' or 'full', got {markov_df!r}")
    if system not in limits.SYSTEMS:
        raise InputError(f"system: expected 'whole' or 'complex', got {system!r}")
    if forms.is_substrate(data):
        cm, tpm = data.cm if cm is None else cm, True
        data = Matrix("data", forms.networks(data, cm).tpms[0], list(map(str, data.node_labels)))
    matrix = _matrix(data, encoding)
    values = _finite(matrix)
    if tpm is not False and (flat := forms.by_node(values)).ndim < values.ndim:
        values, tpm = flat, True
    matrix, size = replace(matrix, values=values), given.nodes_of(values.shape)
    asked = _Asked(versions, engine, system, None if cm is None else _matrix(cm, encoding).values)
    if tpm or (tpm is None and _looks_like_tpm(values)):
        if surrogates or standardize or nodes not in (None, size):
            raise InputError(f"{matrix.title}: nodes, standardize and surrogates need a series")
        try:
            return _of_tpm(matrix, asked)
        except InputError as error:
            advice = "" if tpm else ". This looks like a TPM; if it is a series, say --series."
            raise InputError(f"{error}{advice}") from None
    if cm is not None:
        raise InputError(
            f"{matrix.title}: cm needs a TPM; one counted from a series has every link"
        )
    notes = list(matrix.notes)
    if tpm is None and size and values.min() >= 0:
        notes.append(f"This is read as a series. If it is a TPM of {size} nodes, say --tpm.")
    series, names = _node_series(matrix, nodes, standardize, versions)
    return _of_series(series, names, notes, markov_df, surrogates, asked)


def _matrix(data: Any, encoding: str | None) -> Matrix:
    if isinstance(data, Matrix):
        return data
    if isinstance(data, str | PathLike):
        return read_matrix(Path(data), encoding=encoding)
    if isinstance(data, pd.DataFrame):
        for name, column in data.items():
            if not pd.api.types.is_numeric_dtype(column):
                raise InputError(f"data: the column {name!r} does not hold numbers")
        return Matrix("data", data.to_numpy(float, na_value=np.nan), list(map(str, data.columns)))
    try:
        return Matrix("data", np.asarray(data))
    except ValueError as error:
        raise InputError(f"data: expected an array of numbers: {error}") from None


def _finite(matrix: Matrix) -> np.ndarray:
    if matrix.values.dtype.kind not in "biuf":
        raise InputError(f"{matrix.title}: expected real numbers, got {matrix.values.dtype}")
    if matrix.values.size > MAX_VALUES:
        raise InputError(f"{matrix.title}: holds more than the limit of {MAX_VALUES:,} numbers")
    values = matrix.values.astype(float)
    for at in np.argwhere(~np.isfinite(np.atleast_1d(values)))[:1]:
        raise InputError(f"{matrix.title}: the value at index {at.tolist()} is missing or infinite")
    return values


def _looks_like_tpm(values: np.ndarray) -> bool:
    """By its shape; or a few rows of fractions, as is a TPM that has lost a row or a column."""
    if values.ndim < 2 or not values.size:
        return False
    fractions = bool(values.min() >= 0 and values.max() <= 1 and (values % 1).any())
    shaped = given.nodes_of(values.shape) is not None
    if len(values) <= FEW_ROWS:
        return fractions or shaped
    return fractions and shaped and len(values) <= 2 ** max(limits.MAX_NODES.values())


def _node_series(
    matrix: Matrix, nodes: int | None, standardize: bool, versions: list[str]
) -> tuple[np.ndarray, list[str]]:
    values, title = matrix.values, matrix.title
    if values.ndim != 2 or len(values) < 3 or values.shape[1] < 2:
        raise InputError(
            f"{title}: expected time by channels, at least 3 by 2, got shape {values.shape}"
        )
    channels = values.shape[1]
    names = matrix.names or [str(number + 1) for number in range(channels)]
    if nodes is None:
        nodes = channels if channels <= OWN_NODES else COMPONENTS
    if nodes > channels:
        raise InputError(f"{title}: {channels} channels cannot give {nodes} nodes")
    for version in versions:
        limits.check_nodes(version, nodes)
    if nodes == channels or standardize:
        for at in np.flatnonzero(np.ptp(values, axis=0) == 0)[:1]:
            raise InputError(f"{title}: channel {names[at]!r} never changes; leave it out")
    if nodes == channels:
        return values, names
    components = principal_components(values / values.std(axis=0) if standardize else values, nodes)
    if components is None:
        raise InputError(
            f"{title}: the series varies in fewer than {nodes} directions, so some nodes would "
            "be rounding noise; ask for fewer nodes"
        )
    return components, [f"PC{number + 1}" for number in range(nodes)]


def _of_series(
    series: np.ndarray,
    names: list[str],
    notes: list[str],
    markov_df: str,
    surrogates: int,
    asked: _Asked,
) -> SeriesPhi:
    nodes, states = len(names), transitions.binarize(series)
    counts = transitions.count_transitions(states, nodes)
    tests = transitions.assumptions(states, nodes, markov_df)
    tpm, apart = transitions.state_by_node(counts), independence.p_value(counts)
    weights = np.bincount(states, minlength=2**nodes) / len(states)
    found = {one: _integration(tpm, weights, weights > 0, one, asked) for one in asked.versions}
    for version, one in found.items() if surrogates > 0 else ():
        key = streams.stream("series")
        chance = surrogate_phi(
            states, nodes, version, surrogates, key, asked.engine, system=asked.system
        )
        found[version] = replace(one, excess_phi=one.phi - chance)
    notes = [*notes, *_never_left(int((counts.sum(axis=1) == 0).sum()), nodes)]
    if len(series) < TRANSITIONS_A_STATE * 2**nodes:
        notes.append(f"{len(series)} time points are too few for {2**nodes} states: Φ is inflated.")
    return SeriesPhi(
        *("series", names, tpm, weights, found, notes),
        d=tests.d,
        p=tests.p,
        assumptions_hold=bool(tests.hold) and not apart <= transitions.ALPHA,
        time_points=len(series),
        span_representation=span_representation(series),
        independence_p=apart,
        system=asked.system,
    )


def _of_tpm(matrix: Matrix, asked: _Asked) -> SeriesPhi:
    nodes = given.nodes_of(matrix.values.shape)
    if nodes is None:
        raise InputError(
            f"{matrix.title}: a TPM of n nodes has 2^n rows, and n or 2^n columns; "
            f"this has shape {matrix.values.shape}"
        )
    asked.check(nodes)
    check_order(matrix.labels or [], nodes, matrix.place)
    network = given.from_matrix(matrix.values, matrix.place)
    named = matrix.names if network.form == "state-by-node" else None
    counted = network.form == "transition counts"
    found = {
        one: _integration(network.tpm, network.weights, None, one, asked) for one in asked.versions
    }
    return SeriesPhi(
        form=network.form,
        nodes=named or [str(number + 1) for number in range(nodes)],
        tpm=network.tpm,
        weights=network.weights,
        versions=found,
        notes=[*matrix.notes, *_never_left(network.never_left, nodes)],
        d=network.d,
        independence_p=independence.p_value(matrix.values) if counted else None,
        system=asked.system,
        cm=asked.cm,
    )


def _never_left(count: int, nodes: int) -> list[str]:
    note = f"{count} of {2**nodes} states are never left; every node has probability 0.5 there."
    return [note] if count else []


def _integration(
    tpm: np.ndarray, weights: np.ndarray, wanted: np.ndarray | None, version: str, asked: _Asked
) -> Integration:
    """A state that the TPM cannot reach has no Φ and no weight."""
    states = by_state(tpm, version, wanted, asked.engine, asked.system, asked.cm)
    if np.isnan(states.phi[weights > 0]).all():
        raise InputError("none of the states that occur can be reached, so there is no Φ")
    mean = averaged(states, weights)
    return Integration(
        *(float(mean.phi), mean.by_mechanism, float(mean.system_phi), states),
        phi_min=float(mean.phi_min),
        phi_max=float(mean.phi_max),
        phi_s_zero=float(mean.phi_s_zero),
    )
