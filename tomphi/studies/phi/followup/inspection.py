"""One sample whole: from its texts to Φ of each state."""

from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tomphi.errors import InputError, RunError
from tomphi.iit import ComplexResult
from tomphi.iit.limits import TAGS
from tomphi.measures.phi import States, averaged, by_state
from tomphi.network.method import REASONS
from tomphi.network.transitions import state_by_node, with_prior
from tomphi.runs.manifest import Run
from tomphi.studies.phi.analysis.cases import scalar
from tomphi.studies.phi.analysis.results_file import IDENTITY
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.sources.attended.stored import stored_attention
from tomphi.studies.phi.stages.grid import Data, Recipe, series_at
from tomphi.studies.phi.stages.samples.compute import Sample, drawn, responses_of
from tomphi.studies.phi.study import STUDY
from tomphi.studies.phi.tables import Results
from tomphi.tables.text import printable

LINE_WIDTH = 100


@dataclass(frozen=True, eq=False, repr=False)
class SampleView:
    """An invalid sample has only `values`, `stimulus` and `notes`. A state lists node 1 first."""

    values: pd.Series  # its row of the samples
    stimulus: str
    responses: pd.DataFrame | None = None  # in the order joined
    components: pd.DataFrame | None = None  # a row a token, a column a node
    binary: pd.DataFrame | None = None  # 1 where a component is above its threshold
    tpm: pd.DataFrame | None = None  # from each state, the chance that each node is on next
    phi_by_state: pd.DataFrame | None = None  # with the tokens in each state
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # on φ_s and ties

    def __repr__(self) -> str:
        place = ", ".join(f"{name} {self.values[name]}" for name in IDENTITY)
        lines = [f"Sample {self.values.name}: {place}", "", f"Stimulus: {self.stimulus}"]
        if self.responses is not None:
            lines += ["", "Responses, in the order joined:"]
            lines += [f"  {' '.join(text.split())}" for text in self.responses["response"]]
        if self.components is not None and self.binary is not None:
            lines += ["", "Components:", self.components.to_string(max_rows=8, float_format="%.3f")]
            lines += ["", f"Binary series, {len(self.binary)} tokens:"]
            for start in range(0, len(self.binary), LINE_WIDTH):
                part = self.binary[start : start + LINE_WIDTH].astype(str)
                lines += [""] * bool(start) + [f"  {n}  {''.join(v)}" for n, v in part.items()]
        if self.tpm is not None and self.phi_by_state is not None:
            table = self.tpm.join(self.phi_by_state).to_string(float_format="%.3f", na_rep="-")
            means = [
                f"{name} = {self.values[name]:.6g}" for name in self.phi_by_state.filter(like="phi")
            ]
            lines += ["", "From each state: the chance that a node is on next; tokens; Φ", table]
            lines += [f"Mean over tokens: {', '.join(means)}", *self.remarks]
        text = "\n".join([*lines, *(f"\n{note}" for note in self.notes)])
        return "\n".join(map(printable, text.splitlines()))


def find(samples: pd.DataFrame, row: int | None, columns: dict[str, object]) -> int:
    """The one row that has this number and these values."""
    if row is not None:
        if not (isinstance(row, Integral) and row in samples.index):
            raise InputError(f"the samples are rows 0 to {samples.index[-1]:,}, not {row!r:.40}")
        samples = samples.loc[[row]]
    for name, value in columns.items():
        if name not in samples:
            raise InputError(f"the samples have no column {name!r}; try {', '.join(IDENTITY)}")
        if not (matches := (samples[name] == value).fillna(False)).any():
            known = ", ".join(map(repr, samples[name].drop_duplicates()[:12].tolist()))
            raise InputError(f"no such sample has {name} = {value!r}; there are {known}")
        samples = samples[matches]
    if len(samples) > 1:
        free = [name for name in IDENTITY if samples[name].nunique() > 1]
        raise InputError(f"{len(samples):,} samples match; name their {', '.join(free)} too")
    return int(samples.index[0])


def _redrawn(run: Run, data: Data, position: int, values: pd.Series) -> Sample | str:
    study, stimulus = STUDY.settings_of(run), data["stimuli"][position]
    model, wanted = run.manifest.models[values["model"]], values[["span", "attention", "control"]]
    (fields,) = (
        one.fields
        for one in series_at(study, data, model, int(values["layer"]), run.manifest.versions)
        if one.stimulus == position and dict(wanted).items() <= one.fields.items()
    )
    scored = run.input(stimulus["pool"])
    source = (fields["states"], fields["layer"], fields["attention"])
    with threadpool_limits(1, user_api="blas"), stored_attention(run, *source) as stored:
        pool, seed = stored.pool(fields, scored["responses"]), int(values["seed"])
        each = list(drawn(pool, responses_of(scored), Recipe.of(study), fields, seed))
    return each[stimulus["scores"].index(Scale.of(data["corpus"]).number(values["score"]))]


def _stored(results: Results, row: int, shown: SampleView, recipe: Recipe) -> SampleView:
    counts, occupancy = (results.array(name, [row])[0] for name in ("counts", "occupancy"))
    tpm = state_by_node(with_prior(counts, recipe.prior))
    start = int(results.samples["responses"].loc[: row - 1].sum())
    order = results.array("order")[start : start + shown.values["responses"]]
    nodes = range(tpm.shape[1])
    names = ["".join(str(state >> node & 1) for node in nodes) for state in range(len(tpm))]
    states, phi, complexes, remarks = pd.Index(names, name="state"), {}, {}, []
    for version in recipe.versions:
        found = by_state(tpm, version, occupancy > 0, system=recipe.system)
        phi[scalar(version)] = found.phi
        if isinstance(found, ComplexResult):
            complexes[f"complex{TAGS[version]}"] = [names[m] if m else "-" for m in found.nodes]
        remarks += _remarks(version, found, names, occupancy)
    return replace(
        shown,
        responses=results.responses.iloc[order],
        tpm=pd.DataFrame(tpm, states, [f"node{node + 1}" for node in nodes]),
        phi_by_state=pd.DataFrame({"tokens": occupancy, **phi, **complexes}, states),
        remarks=remarks,
    )


def _remarks(version: str, found: States, names: list[str], occupancy: np.ndarray) -> list[str]:
    """What the table of Φ leaves out: φ_s and ties."""
    mean, lines = averaged(found, occupancy), []
    if version != "3.0":
        lines.append(f"φ_s is 0 for {mean.phi_s_zero:.0%} of the tokens.")
    if tied := [name for name, one in zip(names, found.tied, strict=True) if one]:
        lines.append(f"A tie rule was used in {', '.join(tied)}.")
    if mean.phi_max > mean.phi_min:
        lines.append(
            f"Over the tied choices, the mean is {mean.phi_min:.6g} to {mean.phi_max:.6g}."
        )
    return [f"IIT {version}: {' '.join(lines)}"] if lines else []


def view(results: Results, row: int) -> SampleView:
    """The series is not stored: it is drawn again, and shown only if it gives the stored counts."""
    run, values = Run(results.folder), results.samples.loc[row]
    if run.manifest.fingerprint != results.provenance["fingerprint"]:
        raise RunError(f"{run.folder} has been planned anew since these results; load them again")
    data: Data = run.input(run.manifest.data)
    names = [(one["task"], one["stimulus"]) for one in data["stimuli"]]
    position = names.index((values["task"], values["stimulus"]))
    shown = SampleView(values, run.input(data["stimuli"][position]["texts"])["stimulus"])
    if not values["valid"]:
        return replace(shown, notes=[f"It is invalid: {REASONS[values['reason']]}."])
    shown = _stored(results, row, shown, Recipe.of(STUDY.settings_of(run)))
    try:
        again = _redrawn(run, data, position, values)
    except RunError as error:
        return replace(shown, notes=[f"The series is not shown: {error}."])
    if isinstance(again, str) or (again.network.counts != results.array("counts", [row])[0]).any():
        cause = "another kind of CPU, or another tomphi, drew it"
        return replace(shown, notes=[f"The series is not shown: {cause}, and it differs here."])
    network = again.network
    nodes = np.arange(network.components.shape[1])
    tokens, labels = (
        pd.RangeIndex(len(network.states), name="token"),
        [f"node{n + 1}" for n in nodes],
    )
    return replace(
        shown,
        components=pd.DataFrame(network.components, tokens, labels),
        binary=pd.DataFrame(network.states[:, None] >> nodes & 1, tokens, labels),
    )
