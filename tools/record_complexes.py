"""Record PyPhi's complexes and structures, a JSON line a state. Run it again and it resumes.

python -m tools.record_complexes OUT.jsonl 4.0 --states 300
python -m tools.record_complexes OUT.jsonl 3.0 --nodes 3 --seeds 2 --systems

The arguments are those of `tools.record_reference`. `--systems` adds the structures of the whole
network and of one seeded subsystem. `--sparse` draws networks with a connectivity matrix.
These made the recording that the tests hold the engine against, in about an hour:

    record="python -m tools.record_complexes tests/iit/complexes.jsonl"
    for version in 4.0 4.0-2026; do
      $record $version --states 40 --systems
      $record $version --states 300
    done
    $record 3.0 --states 60
    for version in 4.0 4.0-2026 3.0; do
      $record $version --nodes 3 --seeds 2 --states 2 --systems
      $record $version --nodes 4 --systems
      $record $version --nodes 4 --seeds 3 --states 2 --systems --sparse
      $record $version --nodes 5 --seeds 3 --sparse
    done
"""

import itertools
import math
import time
from typing import Any

import numpy as np

from tomphi.iit import reference
from tomphi.iit.connections import Inputs, inputs_of, mask_of
from tools import networks, record_reference
from tools.record_reference import Record

MOST_CHOICES = 300  # for which the range of Φ is worth PyPhi's time


def record(version: str, case: networks.Case, systems: bool) -> Record:
    inputs = None if case.cm is None else inputs_of(case.cm)
    start = time.process_time()
    found = reference.complexes(case.tpm, case.state, version, inputs) or ()
    seconds = round(time.process_time() - start, 4)
    sias = {mask_of(one.node_indices): one.sia for one in found}
    masks, size = list(sias), len(case.tpm)
    if systems:
        masks += [size - 1, int(np.random.default_rng(case.state).integers(1, size - 1))]
    structures = {m: structure(case, version, inputs, m, sias.get(m)) for m in dict.fromkeys(masks)}
    given = {} if case.name.startswith("line ") else {"tpm": case.tpm, "cm": case.cm}
    return {"seconds": seconds, "complexes": list(sias), "structures": structures, **given}


def structure(
    case: networks.Case, version: str, inputs: Inputs, nodes: int, sia: Any = None
) -> Record | None:
    """None if the system cannot be in the state."""
    with reference.system_of(case.tpm, case.state, version, inputs, nodes) as system:
        if system is None:
            return None
        sia = system.sia() if sia is None else sia
        found: Record = {"system_phi": float(sia.phi), "phi": float(sia.phi)}
        if sia:
            found["cut"] = sorted(sia.partition.removed_edges())
        if version == "3.0":
            distinctions = sia.distinctions or system.distinctions()
        else:
            candidates = system.distinctions()
            ces = system.ces(sia=sia, distinctions=candidates)
            distinctions, spectrum = ces.distinctions, ces.relations.degree_spectrum()
            found["phi"] = float(ces.big_phi)
            found["relations"] = [[degree, *row] for degree, row in spectrum.items()]
            found["strongest"] = [float(one.phi) for one in ces.relations.strongest(5)]
            found["range"] = _range(system, candidates)
        found["distinctions"] = [
            [d.mechanism, _purview(d.cause, version), _purview(d.effect, version)]
            for d in distinctions
        ]
        return found


def _purview(side: Any, version: str) -> list[Any]:
    if version == "3.0":
        held = np.round(np.ravel(side.repertoire, order="F"), 7)
    else:
        held = side.specified_state.state
    return [side.purview, held, float(side.phi)]


def _range(system: Any, candidates: Any) -> list[float] | None:
    """The least and greatest of PyPhi's own Φ over every tied choice, unless they are too many."""
    from pyphi.models.distinctions import ResolvedDistinctions
    from pyphi.relations import AnalyticalRelations
    from pyphi.resolve_ties import congruent_distinction_readings as readings

    choices = []
    for cause, effect in itertools.product(*(s.ties for s in reference.specified_states(system))):
        options = [
            [
                type(d)(mechanism=d.mechanism, cause=past, effect=future)
                for past in readings(d.cause.state_ties, d.cause.purview_ties, cause)
                for future in readings(d.effect.state_ties, d.effect.purview_ties, effect)
            ]
            for d in candidates
        ]
        choices.append([own for own in options if own])
    if sum(math.prod(map(len, options)) for options in choices) > MOST_CHOICES:
        return None
    values = [
        sum(float(d.phi) for d in one) + AnalyticalRelations(ResolvedDistinctions(one)).sum_phi()
        for options in choices
        for one in itertools.product(*options)
    ]
    return [min(values), max(values)]


def main() -> None:
    parser = record_reference.arguments(__doc__)
    parser.add_argument("--systems", action="store_true")
    args = parser.parse_args()
    record_reference.append(
        args.out,
        args.version,
        record_reference.chosen_cases(args),
        lambda case: record(args.version, case, args.systems),
    )


if __name__ == "__main__":
    main()
