"""One sample whole: from its texts to Φ of each state."""

from dataclasses import dataclass, field, replace
from itertools import compress
from numbers import Integral

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tomphi.errors import InputError, RunError
from tomphi.iit import ComplexResult
from tomphi.iit.limits import TAGS
from tomphi.measures.catalog import PHI
from tomphi.measures.phi import States, averaged, by_state, mean_phi
from tomphi.network.limits import REASONS
from tomphi.network.transitions import state_by_node, with_prior
from tomphi.reporting import ties
from tomphi.runs.manifest import Run
from tomphi.studies.phi.analysis.results_file import IDENTITY
from tomphi.studies.phi.corpus.scoring.scale import Scale
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stages.extract.states import open_states, series_of
from tomphi.studies.phi.stages.grid import series_at, story_of
from tomphi.studies.phi.stages.samples.sample import Sample, draw_samples, responses_of
from tomphi.studies.phi.stored_inputs import Data
from tomphi.studies.phi.tables import Tables
from tomphi.tables.text import printable

LINE_WIDTH = 100


@dataclass(frozen=True, eq=False, repr=False)
class SampleView:
    """An invalid sample has only `values`, `stimulus` and `notes`. A state lists node 1 first.

    In an ensemble, the fields from `components` on are those of the first of its `subnetworks`.
    """

    values: pd.Series  # its row of the samples
    stimulus: str
    responses: pd.DataFrame | None = None  # in the order joined
    subnetworks: pd.DataFrame | None = None  # of an ensemble: each one's dimensions and mean Φ
    components: pd.DataFrame | None = None  # a row a token, a column a node
    binary: pd.DataFrame | None = None  # 1 where a component is above its threshold
    tpm: pd.DataFrame | None = None  # from each state, the chance that each node is on next
    phi_by_state: pd.DataFrame | None = None  # with the tokens in each state
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # on φ_s and ties

    def __repr__(self) -> str:
        place = ", ".join(f"{name} {self.values[name]}" for name in IDENTITY)
        lines = [f"Sample {self.values.name}: {place}"]
        if self.stimulus:
            lines += ["", f"Stimulus: {self.stimulus}"]
        if self.responses is not None and "row" in self.responses:
            rows = ", ".join(map(str, self.responses["row"]))
            lines += ["", f"Rows of the arrays, in the order joined: {rows}"]
        elif self.responses is not None:
            lines += ["", "Responses, in the order joined:"]
            lines += [f"  {' '.join(text.split())}" for text in self.responses["response"]]
        means = self.values
        if self.subnetworks is not None:
            means = self.subnetworks.iloc[0]
            lines += [
                "",
                "Its values are the means of these subnetworks. The first is shown below.",
            ]
            lines.append(self.subnetworks.to_string(float_format="%.6g"))
        if self.components is not None and self.binary is not None:
            lines += ["", "Components:", self.components.to_string(max_rows=8, float_format="%.3f")]
            lines += ["", f"Binary series, {len(self.binary)} tokens:"]
            for start in range(0, len(self.binary), LINE_WIDTH):
                part = self.binary[start : start + LINE_WIDTH].astype(str)
                if start:
                    lines.append("")
                lines += [f"  {node}  {''.join(values)}" for node, values in part.items()]
        if self.tpm is not None and self.phi_by_state is not None:
            table = self.tpm.join(self.phi_by_state).to_string(float_format="%.3f", na_rep="-")
            shown = [f"{name} = {means[name]:.6g}" for name in self.phi_by_state.filter(like="phi")]
            lines += ["", "From each state: the chance that a node is on next; tokens; Φ", table]
            lines += [f"Mean over tokens: {', '.join(shown)}", *self.remarks]
        text = "\n".join([*lines, *(f"\n{note}" for note in self.notes)])
        return "\n".join(map(printable, text.splitlines()))


def find(tables: Tables, row: int | None, columns: dict[str, object]) -> int:
    """The one row that has this number and these values; a baseline's only if no model's has."""
    samples = tables.samples
    baselines = [label for label, m in tables.provenance["models"].items() if m.get("baseline")]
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
    if len(of_models := samples[~samples["model"].isin(baselines)]):
        samples = of_models
    if len(samples) > 1:
        free = [name for name in IDENTITY if samples[name].nunique() > 1]
        raise InputError(f"{len(samples):,} samples match; name their {', '.join(free)} too")
    return int(samples.index[0])


def _redrawn(run: Run, study: PhiStudy, data: Data, position: int, row: pd.Series) -> Sample | str:
    """The sample of this `row`, whose stimulus is at `position`."""
    stimulus = data["stimuli"][position]
    model = run.manifest.models[row["model"]]
    setting = dict(row[["span", "attention", "control"]])
    (fields,) = (
        series.fields
        for series in series_at(study, data, model, int(row["layer"]), run.manifest.versions)
        if series.stimulus == position and setting.items() <= series.fields.items()
    )
    scored = run.input(stimulus["pool"])
    responses = responses_of(scored)
    with threadpool_limits(1, user_api="blas"), open_states(run, fields) as source:
        segments = series_of(source, fields, scored)
        seed = int(row["seed"])
        by_score = list(draw_samples(segments, responses, study.recipe, fields["control"], seed))
    return by_score[stimulus["scores"].index(Scale.of(data["corpus"]).number(row["score"]))]


def _with_stored(shown: SampleView, tables: Tables, row: int) -> SampleView:
    """Add all that results.h5 holds of it, or that follows from its counts."""
    recipe = tables.study.recipe
    counts, occupancy = (by_network[0] for by_network in tables.networks(row))
    tpm = state_by_node(with_prior(counts, recipe.prior))
    start = int(tables.samples["responses"].loc[: row - 1].sum())
    order = tables.array("order")[start : start + shown.values["responses"]]
    nodes = range(tpm.shape[1])
    names = ["".join(str(state >> node & 1) for node in nodes) for state in range(len(tpm))]
    phi, complexes, remarks = {}, {}, []
    for version in recipe.versions:
        result = by_state(tpm, version, occupancy > 0, system=recipe.system)
        phi[PHI.column(version)] = result.phi
        if isinstance(result, ComplexResult):
            members = [names[mask] if mask else "-" for mask in result.nodes]
            complexes[f"complex{TAGS[version]}"] = members
        remarks += _remarks(version, result, names, occupancy)
    states = pd.Index(names, name="state")
    return replace(
        shown,
        responses=tables.responses.iloc[order],
        subnetworks=_subnetworks(tables, row) if recipe.is_ensemble else None,
        tpm=pd.DataFrame(tpm, states, [f"node{node + 1}" for node in nodes]),
        phi_by_state=pd.DataFrame({"tokens": occupancy, **phi, **complexes}, states),
        remarks=remarks,
    )


def _subnetworks(tables: Tables, row: int) -> pd.DataFrame:
    recipe = tables.study.recipe
    table = pd.DataFrame({"dimensions": tables.array("dimensions", [row])[0].tolist()})
    for version in recipe.versions:
        mean = mean_phi(*tables.networks(row), version, system=recipe.system)
        table[PHI.column(version)] = mean.phi
    return table


def _remarks(version: str, result: States, names: list[str], occupancy: np.ndarray) -> list[str]:
    """What the table of Φ leaves out: φ_s and ties."""
    mean = averaged(result, occupancy)
    clauses = []
    if version != "3.0":
        clauses.append(ties.time_at_zero(float(mean.phi_s_zero)))
    if tied := list(compress(names, result.tied)):
        clauses.append(f"a tie rule was used in {', '.join(tied)}")
    if mean.phi_max > mean.phi_min:
        clauses.append(ties.range_over_ties(*map(float, (mean.phi, mean.phi_min, mean.phi_max))))
    return [f"IIT {version}: {'; '.join(clauses)}."] if clauses else []


def run_of(tables: Tables) -> Run:
    """The run that these tables were merged from, if it still has that plan."""
    run = Run(tables.folder)
    if run.manifest.fingerprint != tables.provenance["fingerprint"]:
        raise RunError(f"{run.folder} has been planned anew since these results; load them again")
    return run


def view(tables: Tables, row: int) -> SampleView:
    """The sample in this `row` of the samples.

    The series is not stored: it is drawn again, and shown only if it gives the stored counts.
    """
    run, values = run_of(tables), tables.samples.loc[row]
    data: Data = run.input(run.manifest.data)
    names = [(stimulus["task"], stimulus["stimulus"]) for stimulus in data["stimuli"]]
    position = names.index((values["task"], values["stimulus"]))
    story = story_of(run.manifest.models[values["model"]], data["stimuli"][position])
    shown = SampleView(values, run.input(story["texts"])["stimulus"])
    if not values["valid"]:
        return replace(shown, notes=[f"It is invalid: {REASONS[values['reason']]}."])
    shown = _with_stored(shown, tables, row)
    try:
        again = _redrawn(run, tables.study, data, position, values)
    except RunError as error:
        return replace(shown, notes=[f"The series is not shown: {error}."])
    if isinstance(again, str) or (again.network.counts != tables.networks(row)[0][0]).any():
        cause = "another kind of CPU, or another tomphi, drew it"
        return replace(shown, notes=[f"The series is not shown: {cause}, and it differs here."])
    network = again.network
    nodes = np.arange(network.nodes)
    tokens = pd.RangeIndex(len(network.states), name="token")
    labels = [f"node{node + 1}" for node in nodes]
    return replace(
        shown,
        components=pd.DataFrame(network.components, tokens, labels),
        binary=pd.DataFrame(network.states[:, None] >> nodes & 1, tokens, labels),
    )
