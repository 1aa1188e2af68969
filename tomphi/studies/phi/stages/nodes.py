"""Which of the states' dimensions a study draws its nodes from, and so which it must store."""

from collections.abc import Iterable

import numpy as np

from tomphi.errors import InputError
from tomphi.models.catalog import ModelInfo
from tomphi.studies.phi.settings import PhiStudy
from tomphi.studies.phi.stored_inputs import Choice
from tomphi.tables.text import quantity

MOST_NUMBERS = 2**22  # of the directions


def width_of(study: PhiStudy, model: ModelInfo) -> int:
    """The dimensions of its states."""
    if study.dimensions != "heads":
        return model.width
    if not model.heads:
        raise InputError(f'dimensions: {model.label} has no attention "heads"')
    return model.heads


def read_directions(study: PhiStudy, models: Iterable[ModelInfo]) -> list[list[float]] | None:
    """A row for each, which must be as long as every model's states."""
    from tomphi.tables.tensors import one_array

    if study.directions is None:
        return None
    matrix = one_array(study.directions)
    for model in models:
        if matrix.ndim != 2 or matrix.shape[1] != width_of(study, model):
            raise InputError(
                f"{study.directions}: has shape {matrix.shape}. It must have a row for each "
                f"direction, of {width_of(study, model):,} numbers as {model.label} has dimensions"
            )
    if matrix.size > MOST_NUMBERS:
        raise InputError(f"{study.directions}: holds more than {MOST_NUMBERS:,} numbers")
    if not (filled := matrix.any(axis=1)).all():
        raise InputError(f"{study.directions}: row {filled.argmin()} is all zeros")
    return list(matrix.tolist())


def choice_of(
    study: PhiStudy,
    model: ModelInfo,
    directions: list[list[float]] | None,
    active: np.ndarray | None,
) -> Choice:
    """At one layer. `active` marks the dimensions of the user's arrays that are fit for nodes."""
    width = width_of(study, model) if directions is None else len(directions)
    dimensions = study.node_set(model.label)
    if dimensions and max(dimensions) >= width:
        kind = "dimensions" if directions is None else "directions"
        raise InputError(
            f"node_sets: the {kind} are numbered 0 to {width - 1:,}, and {model.label!r} "
            f"names {max(dimensions):,}"
        )
    if not dimensions and directions is None and active is not None and not active.all():
        dimensions = np.flatnonzero(active).tolist()
    return {"directions": directions, "dimensions": dimensions}


def size_of(study: PhiStudy, model: ModelInfo, choice: Choice) -> int:
    """How many dimensions the nodes are drawn from."""
    if choice["dimensions"] is not None:
        return len(choice["dimensions"])
    return len(choice["directions"] or []) or width_of(study, model)


def settled_nodes(study: PhiStudy, sizes: dict[str, int]) -> int:
    """The study's; but by default no more than there are. `sizes` has them by model and layer."""
    place = min(sizes, key=sizes.__getitem__)
    if sizes[place] >= study.nodes:
        return study.nodes
    if sizes[place] >= 2 and "nodes" not in study.model_fields_set:
        return sizes[place]
    advice = ""
    if study.activations and not (study.node_sets or study.directions):
        advice = ". Those that are constant, or nearly always 0, count only in `node_sets`"
    raise InputError(
        f"nodes: {place} has {quantity(sizes[place], 'dimension')} to draw them from, and so not "
        f"{study.nodes}{advice}"
    )


def needed(study: PhiStudy, width: int, active: list[int] | None = None) -> list[int] | None:
    """The dimensions to store of states of this `width`, or None for all."""
    if study.attends or study.keep_states or study.directions:
        return None
    from tomphi.network.ensemble import sets_of_nodes  # which loads numba

    dimensions: set[int] = set()
    for among in map(np.array, study.node_sets.values() or [active or range(width)]):
        if study.is_ensemble and "spatial" not in study.controls:
            drawn = [sets_of_nodes(len(among), study.recipe, seed) for seed in study.seeds]
            among = among[np.ravel(drawn)]
        dimensions.update(among.tolist())
    return sorted(dimensions) if len(dimensions) < width else None
