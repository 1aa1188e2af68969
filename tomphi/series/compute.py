"""`series.phi`: read one series or TPM, and measure it."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tomphi.errors import InputError
from tomphi.iit import limits, validation
from tomphi.measures import catalog
from tomphi.measures.networks import Networks
from tomphi.measures.phi import averaged, by_state
from tomphi.measures.windows import check_windows, phi_over_time, window_times
from tomphi.network import channels, independence, tpm_forms
from tomphi.network.limits import TRANSITIONS_A_STATE
from tomphi.network.method import RecordingMethod, Step
from tomphi.network.search import span_representation
from tomphi.network.segments import rows_of
from tomphi.network.sets import series_of
from tomphi.network.transitions import binarize, state_by_node
from tomphi.series import inputs
from tomphi.series.labels import check_labels
from tomphi.series.result import Integration, SeriesPhi
from tomphi.settings.toml import validated
from tomphi.stats.limits import ALPHA
from tomphi.tables.grid import FileOptions
from tomphi.tables.layout import are_states
from tomphi.tables.matrix import Choice, Matrix, read_grid
from tomphi.tables.text import in_words

Names = str | int | Sequence[str | int] | None


class _Method(RecordingMethod, catalog.MeasuredMethod):
    """The keys that a series study has for its method."""


def phi(
    data: Any,
    *,
    tpm: bool | None = None,
    cm: Any = None,
    convert: bool = False,
    columns: Names = None,
    drop: Names = None,
    keep: Names = None,
    epoch: str | None = None,
    transpose: bool | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    **options: Any,
) -> SeriesPhi:
    """Test IIT's assumptions, and compute Φ under each version and the other measures.

    Args:
        data: a file, a DataFrame or an array: time by channels, or a TPM. Or epochs by channels
            by time, MNE's `Raw` or `Epochs`, or PyPhi's `Substrate`.
        tpm: whether it is a TPM. None goes by its shape.
        cm: a TPM's connectivity matrix, as a file or an array: 1 where a row's node is an input.
        convert: take a state-by-state TPM whose nodes are not conditionally independent.
        columns: the channels, by name or by number from 1. None takes all that are signals.
        drop: columns to leave out.
        keep: columns that are signals, whatever their names and values suggest.
        epoch: the column that marks epochs, if it is not named like `epoch` or `trial`.
        transpose: whether there is a row for each channel. None refuses what seems to have.
        header: whether a file's first row holds names. None goes by its cells.
        sheet: of a workbook; or the variable of a .mat or .npz file.
        encoding: of a file that is not UTF-8.
        decimal: "." or ",", for a file whose numbers do not show it.
        {options}

    Returns:
        A `SeriesPhi`. Its `versions["3.0"].phi` is mean Φ under IIT 3.0.
    """
    if isinstance(versions := options.get("versions"), list | tuple):
        options["versions"] = list(dict.fromkeys(map(str, versions)))
    method = validated(_Method, options, "")
    if validation.is_substrate(data):
        tpm = True
        cm = data.cm if cm is None else cm
        labels = list(map(str, data.node_labels))
        data = Matrix("data", validation.networks(data, cm).tpms[0], labels)
    choice = Choice(
        inputs.as_names(columns),
        inputs.as_names(drop),
        inputs.as_names(keep),
        inputs.as_names(epoch),
    )
    file_options = FileOptions(header, sheet, transpose, encoding, decimal)
    grid = data if isinstance(data, Matrix) else read_grid(data, file_options)
    matrix = inputs.finite_matrix(grid, choice)
    if tpm is not False and (flat := validation.by_node(matrix.values)).ndim < matrix.values.ndim:
        matrix = replace(matrix, values=flat)  # it had an axis for each node
        tpm = True
    if cm is not None:
        cm = inputs.finite_matrix(read_grid(cm, FileOptions(encoding=encoding)), Choice()).values
    is_recording = not isinstance(grid, Matrix) and grid.joined is not None
    if tpm or (tpm is None and not is_recording and inputs.is_tpm(matrix)):
        return _of_tpm(matrix, method, cm, convert, sure=bool(tpm))
    if cm is not None:
        raise InputError(
            f"{matrix.title}: cm needs a TPM; one counted from a series has every link"
        )
    matrix, joined = inputs.as_signals(grid, matrix, choice, False if is_recording else transpose)
    rate = method.rate_with(None if isinstance(grid, Matrix) else grid.rate, matrix.title)
    return _of_series(matrix, joined, method, rate)


def _spell_out_options() -> None:
    """Show the method's options in `help(phi)`, each as a keyword of its own."""
    signature = inspect.signature(phi)
    *parameters, _ = signature.parameters.values()
    lines = []
    for name, option in _Method.options().items():
        default = _Method.model_fields[name].default
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
        lines.append(f"{name}: {option.help}")
    phi.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    phi.__doc__ = (inspect.getdoc(phi) or "").replace("{options}", "\n    ".join(lines))


_spell_out_options()


def _within_reach(
    method: _Method, nodes: int, cm: np.ndarray | None = None
) -> tuple[_Method, list[str]]:
    """With the versions that take so many nodes, of which there must be one; and notes."""
    sparse = method.system == "complex" and cm is not None
    if sparse and nodes <= max(limits.MAX_NODES.values()):
        return method, []  # the connections may leave only small candidates: the engine checks
    limits.check_nodes(max(method.versions, key=limits.MAX_NODES.__getitem__), nodes)
    kept = [version for version in method.versions if nodes <= limits.MAX_NODES[version]]
    notes = [
        f"IIT {version} is left out: it takes {limits.MAX_NODES[version]} nodes at most."
        for version in method.versions
        if version not in kept
    ]
    return method.updated(versions=kept), notes


def _of_series(
    matrix: Matrix, joined: np.ndarray, method: _Method, rate: float | None
) -> SeriesPhi:
    """`joined` says of each row but the last whether the next is in the same epoch."""
    (scale,) = method.scales(rate)
    starts = np.r_[0, 1 + np.flatnonzero(~joined)]
    lengths = np.diff(starts, append=len(matrix.values)) // scale.downsample
    if lengths.max() <= scale.lag:
        raise InputError(
            f"{matrix.title}: no transition fits at lag {scale.lag}; the longest epoch has "
            f"{lengths.max():,} time points"
        )
    if scale.downsample > 1:
        values = matrix.values[rows_of(starts, lengths * scale.downsample)]
        matrix = replace(matrix, values=channels.downsampled(values, scale.downsample))
    (points, width), lengths = matrix.values.shape, lengths[lengths > 0]
    check_windows(scale, points, matrix.title)
    nodes = channels.count_nodes(width, method.nodes)
    if nodes > width:
        raise InputError(f"{matrix.title}: {width} channels cannot give {nodes} nodes")
    method, version_notes = _within_reach(method, nodes)
    values, names, notes = inputs.node_series(matrix, nodes, method)
    notes += version_notes
    if rate:
        notes.append(f"At {rate:g} Hz, transitions are counted at {scale.name(rate)}.")
    (series,) = series_of(binarize(values, method)[None], lengths, nodes, scale.lag)
    leaving = series.counts.sum(axis=1)
    weights = series.occupancy / points
    if series.starts:
        weights = leaving / leaving.sum()  # as in a TPM of counts
        notes.append(f"{leaving.sum():,} transitions lie within {len(lengths):,} epochs.")
    notes += _never_left(int((leaving == 0).sum()), nodes)
    if points < TRANSITIONS_A_STATE * 2**nodes:
        notes.append(f"{points} time points are too few for {2**nodes} states: Φ is inflated.")

    networks = Networks([series], method, [("series",)])
    measures = catalog.values_of(networks, method.stored[1:], details=False)
    tpm = state_by_node(series.counts)
    versions: dict[str, Integration] = {
        version: replace(
            _integration(tpm, weights, series.occupancy > 0, version, method),
            excess_phi=measures.get(catalog.EXCESS.column(version)),
        )
        for version in method.versions
    }
    windows = None
    if scale.window:
        over_time = phi_over_time(values, lengths, np.arange(nodes)[None], scale, method)
        windows = pd.DataFrame(window_times(scale, points, rate) | over_time)
    markov_p, independence_p = series.test_assumptions(method.markov_df)
    return SeriesPhi(
        form="series",
        nodes=names,
        tpm=tpm,
        weights=weights,
        versions=versions,
        notes=notes,
        d=tpm_forms.distance(series.counts),
        p=markov_p,
        assumptions_hold=markov_p > ALPHA and not independence_p <= ALPHA,
        time_points=points,
        span_representation=span_representation(values),
        independence_p=independence_p,
        system=method.system,
        measures=measures,
        rate=rate,
        lag=scale.lag,
        windows=windows,
    )


def _refuse_options_of_a_series(matrix: Matrix, method: _Method) -> None:
    """A TPM has no Markov test to get wrong, and `nodes` may repeat its size."""
    options = method.options()
    changed = method.changed()
    changed.pop("markov_df", None)
    if method.nodes == tpm_forms.nodes_of(matrix.values.shape):
        changed.pop("nodes", None)
    names = [name for name in changed if options[name].step < Step.PHI or name == "surrogates"]
    if names:
        raise InputError(f"{matrix.title}: it is a TPM, and {in_words(names)} would need a series")


def _read_tpm(matrix: Matrix, convert: bool) -> tpm_forms.GivenNetwork:
    nodes = tpm_forms.nodes_of(matrix.values.shape)
    if nodes is None:
        raise InputError(
            f"{matrix.title}: a TPM of n binary nodes has 2^n rows, and n or 2^n columns; "
            f"this has shape {matrix.values.shape}"
        )
    limits.check_nodes(limits.REVISED, nodes)  # the most that any version takes
    check_labels(matrix, nodes)
    return tpm_forms.from_matrix(matrix.values, matrix.place, convert)


def _of_tpm(
    matrix: Matrix, method: _Method, cm: np.ndarray | None, convert: bool, sure: bool
) -> SeriesPhi:
    """Unless the caller is `sure` that it is a TPM, an error says how to read it as a series."""
    _refuse_options_of_a_series(matrix, method)
    try:
        network = _read_tpm(matrix, convert)
    except InputError as error:
        if sure or are_states(matrix.labels or ()):
            raise
        raise InputError(
            f"{error}. This looks like a TPM; if it is a series, say --series."
        ) from None
    nodes = network.tpm.shape[1]
    method, notes = _within_reach(method, nodes, cm)
    if convert and network.d:
        notes.append("Φ is that of the converted TPM, whose nodes are independent.")
    names = matrix.names if network.form == "state-by-node" else None
    counted = network.form == "transition counts"
    return SeriesPhi(
        form=network.form,
        nodes=names or [str(number + 1) for number in range(nodes)],
        tpm=network.tpm,
        weights=network.weights,
        versions={
            version: _integration(network.tpm, network.weights, None, version, method, cm)
            for version in method.versions
        },
        notes=[*matrix.notes, *notes, *_never_left(network.never_left, nodes)],
        d=network.d,
        independence_p=independence.p_value(matrix.values) if counted else None,
        system=method.system,
        cm=cm,
    )


def _never_left(count: int, nodes: int) -> list[str]:
    note = f"{count} of {2**nodes} states are never left; every node has probability 0.5 there."
    return [note] if count else []


def _integration(
    tpm: np.ndarray,
    weights: np.ndarray,
    wanted: np.ndarray | None,
    version: str,
    method: _Method,
    cm: np.ndarray | None = None,
) -> Integration:
    """A state that the TPM cannot reach has no Φ and no weight."""
    states = by_state(tpm, version, wanted, method.engine, method.system, cm)
    if np.isnan(states.phi[weights > 0]).all():
        raise InputError("none of the states that occur can be reached, so there is no Φ")
    mean = averaged(states, weights)
    return Integration(
        phi=float(mean.phi),
        by_mechanism=mean.by_mechanism,
        system_phi=float(mean.system_phi),
        states=states,
        phi_min=float(mean.phi_min),
        phi_max=float(mean.phi_max),
        phi_s_zero=float(mean.phi_s_zero),
    )
