"""Φ of any time series, or of a TPM, by the steps that the study applies to hidden states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import chdtrc

from tomphi.errors import InputError
from tomphi.iit import limits
from tomphi.iit import validation as forms
from tomphi.measures.phi import averaged, by_state, surrogate_phi
from tomphi.network import channels, independence, streams, tpm_forms, transitions
from tomphi.network.method import TRANSITIONS_A_STATE
from tomphi.network.search import span_representation
from tomphi.series import inputs
from tomphi.series.labels import check_labels, state_label
from tomphi.series.result import Integration, SeriesPhi
from tomphi.tables.grid import FileOptions
from tomphi.tables.layout import are_states
from tomphi.tables.matrix import Choice, Matrix, read_grid

__all__ = ["Integration", "SeriesPhi", "phi", "state_label"]

Names = str | int | Sequence[str | int] | None


@dataclass(frozen=True)
class _Asked:
    versions: list[str]
    engine: str
    system: str
    cm: np.ndarray | None

    def within_reach(self, nodes: int) -> tuple["_Asked", list[str]]:
        """The versions that take so many nodes, of which there must be one; and a note."""
        sparse = self.system == "complex" and self.cm is not None
        if sparse and nodes <= max(limits.MAX_NODES.values()):
            return self, []  # the connections may leave only small candidates: the engine checks
        limits.check_nodes(max(self.versions, key=limits.MAX_NODES.__getitem__), nodes)
        beyond = [one for one in self.versions if nodes > limits.MAX_NODES[one]]
        notes = [
            f"IIT {v} is left out: it takes {limits.MAX_NODES[v]} nodes at most." for v in beyond
        ]
        return replace(self, versions=[one for one in self.versions if one not in beyond]), notes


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
    columns: Names = None,
    drop: Names = None,
    keep: Names = None,
    transpose: bool | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    epoch: str | None = None,
    decimal: str | None = None,
    convert: bool = False,
) -> SeriesPhi:
    """Test the assumptions and compute Φ.

    Args:
        data: a file, a DataFrame or an array: time by channels, or a TPM. Or PyPhi's `Substrate`.
        tpm: whether it is a TPM. None goes by its shape.
        nodes: fewer than the channels takes that many principal components.
        standardize: give each channel unit variance before the components are taken.
        surrogates: also give Φ less the mean Φ of this many series with uncoupled nodes.
        encoding: of a file that is not UTF-8.
        system: "whole", or "complex" for Φ of each state's maximal complex.
        cm: a TPM's connectivity matrix, as a file or an array: 1 where a row's node is an input.
        columns: the channels, by name or by number from 1. None takes all that are signals.
        drop: columns to leave out.
        keep: columns that are signals, whatever their names and values suggest.
        transpose: whether there is a row for each channel. None refuses what seems to have.
        header: whether a file's first row holds names. None goes by its cells.
        sheet: of a workbook; or the variable of a .mat or .npz file.
        epoch: the column that marks epochs, if it is not named like `epoch` or `trial`.
        decimal: "." or ",", for a file whose numbers do not show it.
        convert: take a state-by-state TPM whose nodes are not conditionally independent.
    """
    versions = [versions] if isinstance(versions, str) else list(dict.fromkeys(versions))
    _check_names(versions, engine, markov_df, system)
    nodes, surrogates = _whole("nodes", nodes), _whole("surrogates", surrogates) or 0
    if forms.is_substrate(data):
        cm, tpm = data.cm if cm is None else cm, True
        data = Matrix("data", forms.networks(data, cm).tpms[0], list(map(str, data.node_labels)))
    choice = Choice(
        inputs.as_names(columns),
        inputs.as_names(drop),
        inputs.as_names(keep),
        inputs.as_names(epoch),
    )
    options = FileOptions(header, sheet, bool(transpose), encoding, decimal)
    grid = data if isinstance(data, Matrix) else read_grid(data, options)
    matrix = inputs.finite_matrix(grid, choice)
    if tpm is not False and (flat := forms.by_node(matrix.values)).ndim < matrix.values.ndim:
        matrix, tpm = replace(matrix, values=flat), True
    size, links = tpm_forms.nodes_of(matrix.values.shape), None
    if cm is not None:
        links = inputs.finite_matrix(read_grid(cm, FileOptions(encoding=encoding)), Choice()).values
    asked = _Asked(versions, engine, system, links)
    if tpm or (tpm is None and inputs.is_tpm(matrix)):
        if surrogates or standardize or nodes not in (None, size):
            raise InputError(f"{matrix.title}: nodes, standardize and surrogates need a series")
        return _of_tpm(matrix, asked, convert, sure=bool(tpm))
    if cm is not None:
        raise InputError(
            f"{matrix.title}: cm needs a TPM; one counted from a series has every link"
        )
    matrix, joined = inputs.as_signals(grid, matrix, choice, transpose)
    nodes = channels.count_nodes(matrix.values.shape[1], nodes)
    if nodes > matrix.values.shape[1]:
        raise InputError(
            f"{matrix.title}: {matrix.values.shape[1]} channels cannot give {nodes} nodes"
        )
    asked, notes = asked.within_reach(nodes)
    series, names, of_input = inputs.node_series(matrix, nodes, standardize)
    return _of_series(series, joined, names, [*of_input, *notes], markov_df, surrogates, asked)


def _check_names(versions: list[str], engine: str, markov_df: str, system: str) -> None:
    for version in versions or [""]:
        limits.check_names(version, engine)
    if markov_df not in ("moments", "observed", "full"):
        raise InputError(f"markov_df: expected 'moments', 'observed' or 'full', got {markov_df!r}")
    if system not in limits.SYSTEMS:
        raise InputError(f"system: expected 'whole' or 'complex', got {system!r}")


def _whole(name: str, value: Any) -> int | None:
    if value is None:
        return None
    if not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{name}: expected a whole number from 0, got {value!r:.40}")
    return int(value)


def _of_series(
    series: np.ndarray,
    joined: np.ndarray,
    names: list[str],
    notes: list[str],
    markov_df: str,
    surrogates: int,
    asked: _Asked,
) -> SeriesPhi:
    nodes, states = len(names), transitions.binarize(series)
    counted, starts = np.flatnonzero(joined), (1 + np.flatnonzero(~joined)).tolist()
    counts = transitions.count_transitions(states, nodes, counted)
    tests = [transitions.assumptions(epoch, nodes, markov_df) for epoch in np.split(states, starts)]
    chi2, df = sum(test.chi2 for test in tests), sum(test.df for test in tests)
    markov_p = float(chdtrc(df, chi2)) if df else np.nan
    if starts:
        notes = [*notes, f"{len(counted):,} transitions lie within {len(starts) + 1:,} epochs."]
    tpm, apart = transitions.state_by_node(counts), independence.p_value(counts)
    times = np.bincount(states, minlength=2**nodes) / len(states)
    weights = counts.sum(axis=1) / counts.sum() if starts else times  # epochs weigh as counts do
    found = {one: _integration(tpm, weights, times > 0, one, asked) for one in asked.versions}
    for version, one in found.items() if surrogates > 0 else ():
        key = streams.stream("series")
        chance = surrogate_phi(
            states,
            nodes,
            version,
            surrogates,
            key,
            asked.engine,
            counted,
            system=asked.system,
            starts=starts,
        )
        over_time = float(averaged(one.states, times).phi)  # as the surrogates' is
        found[version] = replace(one, excess_phi=over_time - chance)
    notes = [*notes, *_never_left(int((counts.sum(axis=1) == 0).sum()), nodes)]
    if len(series) < TRANSITIONS_A_STATE * 2**nodes:
        notes.append(f"{len(series)} time points are too few for {2**nodes} states: Φ is inflated.")
    return SeriesPhi(
        *("series", names, tpm, weights, found, notes),
        d=tpm_forms.distance(counts),
        p=markov_p,
        assumptions_hold=markov_p > transitions.ALPHA and not apart <= transitions.ALPHA,
        time_points=len(series),
        span_representation=span_representation(series),
        independence_p=apart,
        system=asked.system,
    )


def _given(matrix: Matrix, convert: bool) -> tpm_forms.Given:
    nodes = tpm_forms.nodes_of(matrix.values.shape)
    if nodes is None:
        raise InputError(
            f"{matrix.title}: a TPM of n binary nodes has 2^n rows, and n or 2^n columns; "
            f"this has shape {matrix.values.shape}"
        )
    limits.check_nodes(limits.REVISED, nodes)  # the most that any version takes
    check_labels(matrix, nodes)
    return tpm_forms.from_matrix(matrix.values, matrix.place, convert)


def _of_tpm(matrix: Matrix, asked: _Asked, convert: bool, sure: bool) -> SeriesPhi:
    try:
        network = _given(matrix, convert)
    except InputError as error:
        if sure or are_states(matrix.labels or ()):
            raise
        raise InputError(
            f"{error}. This looks like a TPM; if it is a series, say --series."
        ) from None
    nodes = network.tpm.shape[1]
    asked, notes = asked.within_reach(nodes)
    named = matrix.names if network.form == "state-by-node" else None
    if convert and network.d:
        notes.append("Φ is that of the converted TPM, whose nodes are independent.")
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
        notes=[*matrix.notes, *notes, *_never_left(network.never_left, nodes)],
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
