"""Φ of any time series, or of a TPM, by the steps that the study applies to hidden states."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tomphi import iit
from tomphi.errors import InputError
from tomphi.iit import limits
from tomphi.network import given, independence, streams, transitions
from tomphi.network.integration import surrogate_phi
from tomphi.network.pca import principal_components
from tomphi.network.search import span_representation
from tomphi.tables.matrix import Matrix, read_matrix

FORMAT = 1
MAX_VALUES = 10**8
MAX_LABEL_DIGITS = 600  # Python can be set to convert no more than 640
OWN_NODES = 5  # up to this many channels are the nodes themselves
COMPONENTS = 4
TRANSITIONS_A_STATE = 3


@dataclass(frozen=True)
class Integration:
    """One version of the theory. The first three are means over states, by their weights."""

    phi: float
    by_mechanism: np.ndarray  # indexed by the mechanism's bit mask; sums to `phi`
    system_phi: float
    states: iit.PhiResult
    excess_phi: float | None = None


@dataclass(frozen=True)
class SeriesPhi:
    """What was measured. A test that the input does not allow is None."""

    form: str  # "series", "state-by-node", "state-by-state" or "transition counts"
    nodes: list[str]
    tpm: np.ndarray  # state-by-node
    weights: np.ndarray  # each state's share of the time
    versions: dict[str, Integration]
    notes: list[str]
    d: float | None = None  # percent distance from conditional independence; no test
    p: float | None = None  # of the Markov property
    assumptions_hold: bool | None = None  # p is over 0.05, and `independence_p` is not under it
    time_points: int | None = None
    span_representation: np.ndarray | None = None
    independence_p: float | None = None

    def plain(self) -> dict[str, Any]:
        """Values that JSON can hold; NaN becomes None."""
        versions = {
            version: {
                "phi": one.phi,
                "system_phi": one.system_phi,
                "excess_phi": one.excess_phi,
                "by_mechanism": one.by_mechanism,
                "by_state": one.states.phi,
                "tied": one.states.tied,
            }
            for version, one in self.versions.items()
        }
        return {"format": FORMAT, **_plain({**vars(self), "versions": versions})}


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
) -> SeriesPhi:
    """Test the assumptions and compute Φ.

    Args:
        data: a file, a DataFrame or an array: time by channels, or a TPM.
        tpm: whether it is a TPM. None goes by its shape.
        nodes: fewer than the channels takes that many principal components.
        standardize: give each channel unit variance before the components are taken.
        surrogates: also give Φ less the mean Φ of this many series with uncoupled nodes.
        encoding: of a file that is not Unicode. None guesses it, and logs the guess.
    """
    versions = [versions] if isinstance(versions, str) else list(dict.fromkeys(versions))
    for version in versions or [""]:
        limits.check_names(version, engine)
    if markov_df not in ("moments", "observed", "full"):
        raise InputError(f"markov_df: expected 'moments', 'observed' or 'full', got {markov_df!r}")
    matrix = _matrix(data, encoding)
    values = _finite(matrix)
    size = given.nodes_of(values.shape)
    if tpm or (tpm is None and _looks_like_tpm(values)):
        if surrogates or standardize or nodes not in (None, size):
            raise InputError(f"{matrix.title}: nodes, standardize and surrogates need a series")
        try:
            return _of_tpm(replace(matrix, values=values), versions, engine)
        except InputError as error:
            advice = "" if tpm else ". This looks like a TPM; if it is a series, say --series."
            raise InputError(f"{error}{advice}") from None
    series, names = _node_series(replace(matrix, values=values), nodes, standardize, versions)
    return _of_series(series, names, matrix.notes, versions, markov_df, surrogates, engine)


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
    if values.ndim < 2 or not values.size or len(values) > 2 ** max(limits.MAX_NODES.values()):
        return False
    fractions = values.min() >= 0 and values.max() <= 1 and (values % 1).any()
    return bool(fractions) or given.nodes_of(values.shape) is not None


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
    versions: list[str],
    markov_df: str,
    surrogates: int,
    engine: str,
) -> SeriesPhi:
    nodes, states = len(names), transitions.binarize(series)
    counts = transitions.count_transitions(states, nodes)
    tests = transitions.assumptions(states, nodes, markov_df)
    tpm, apart = transitions.state_by_node(counts), independence.p_value(counts)
    weights = np.bincount(states, minlength=2**nodes) / len(states)
    found = {one: _integration(tpm, weights, weights > 0, one, engine) for one in versions}
    for version, one in found.items() if surrogates > 0 else ():
        key = streams.stream("series")
        chance = surrogate_phi(states, nodes, version, surrogates, key, engine)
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
    )


def _of_tpm(matrix: Matrix, versions: list[str], engine: str) -> SeriesPhi:
    nodes = given.nodes_of(matrix.values.shape)
    if nodes is None:
        raise InputError(
            f"{matrix.title}: a TPM of n nodes has 2^n rows, and n or 2^n columns; "
            f"this has shape {matrix.values.shape}"
        )
    for version in versions:
        limits.check_nodes(version, nodes)
    _check_order(matrix.labels or [], nodes, matrix.place)
    network = given.from_matrix(matrix.values, matrix.place)
    named = matrix.names if network.form == "state-by-node" else None
    counted = network.form == "transition counts"
    found = {one: _integration(network.tpm, network.weights, None, one, engine) for one in versions}
    return SeriesPhi(
        form=network.form,
        nodes=named or [str(number + 1) for number in range(nodes)],
        tpm=network.tpm,
        weights=network.weights,
        versions=found,
        notes=[*matrix.notes, *_never_left(network.never_left, nodes)],
        d=network.d,
        independence_p=independence.p_value(matrix.values) if counted else None,
    )


def state_label(state: int, nodes: int) -> str:
    """The nodes' values, first node first."""
    return "".join(str(state >> node & 1) for node in range(nodes))


def _check_order(labels: list[str], nodes: int, place: Callable[[int], str]) -> None:
    """Rows that are labelled with their states, or numbered, must be in the engine's order."""
    bits = [re.sub(r"\D", "", label) for label in labels]
    for row, one in enumerate(bits):
        if len(one) > MAX_LABEL_DIGITS:
            raise InputError(f"{place(row)}: the row's label has too many digits to be a state")
    if all(bits) and [int(one) - int(bits[0]) for one in bits] == list(range(len(bits))):
        return
    if all(re.fullmatch(f"[01]{{1,{nodes}}}", one) for one in bits):
        for row, one in enumerate(bits):
            if one.zfill(nodes) != state_label(row, nodes):
                raise InputError(
                    f"{place(row)}: expected the state {state_label(row, nodes)}, not "
                    f"{labels[row]!r}. Order the rows so that the first node changes fastest."
                )
    elif all(label.isdecimal() for label in labels):
        raise InputError(f"{place(0)}: the rows are numbered, and are not in order")


def _never_left(count: int, nodes: int) -> list[str]:
    note = f"{count} of {2**nodes} states are never left; every node has probability 0.5 there."
    return [note] if count else []


def _integration(
    tpm: np.ndarray, weights: np.ndarray, wanted: np.ndarray | None, version: str, engine: str
) -> Integration:
    """A state that the TPM cannot reach has no Φ and no weight."""
    states = iit.phi(tpm, version, wanted, engine)
    counted = (weights > 0) & ~np.isnan(states.phi)
    if not counted.any():
        raise InputError("none of the states that occur can be reached, so there is no Φ")
    shares = weights[counted] / weights[counted].sum()
    return Integration(
        float(shares @ states.phi[counted]),
        shares @ states.by_mechanism[counted],
        float(shares @ states.system_phi[counted]),
        states,
    )


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and np.isnan(value) else value
