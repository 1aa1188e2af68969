"""What an engine is asked, and what it returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_PRINTED = 64  # values; of a larger array only the corners are printed


class Systems(NamedTuple):
    """Candidate systems of one size: of each its network's index, its nodes' mask and the state."""

    network: NDArray[np.int64]
    nodes: NDArray[np.int64]
    state: NDArray[np.int64]
    size: int

    @classmethod
    def whole(cls, wanted: NDArray[np.bool_]) -> "Systems":
        """Whole networks, in the states of a mask (networks, states)."""
        network, state = np.divmod(np.flatnonzero(wanted), wanted.shape[1])
        everything = wanted.shape[1] - 1
        return cls(network, np.full(len(state), everything), state, everything.bit_length())

    @classmethod
    def one(cls, nodes: int, state: int) -> "Systems":
        return cls(np.array([0]), np.array([nodes]), np.array([state]), nodes.bit_count())


@dataclass(frozen=True, repr=False)
class _Result:
    """Arrays with an entry for each state, and the version of IIT that gave them."""

    version: str | None = field(default=None, kw_only=True)
    """As it was asked for, such as "3.0"."""  # None while an engine fills the arrays

    def arrays(self) -> dict[str, Any]:
        """Return every field but `version`, by name and in order."""
        arrays = dict(vars(self))
        del arrays["version"]
        return arrays

    def _printed(self, subject: str, names: list[str]) -> str:
        arrays = self.arrays()
        if self.version == "3.0":
            names = [name for name in names if name != "system_phi"]  # It is Φ again.
        lines = [f"IIT {self.version}, {subject}, shape {np.shape(arrays['phi'])}"]
        for name in names:
            prefix = f"  {name}: "
            values = np.array2string(
                arrays[name], precision=6, threshold=_PRINTED, edgeitems=2, prefix=prefix
            )
            lines.append(prefix + values)
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class PhiResult(_Result):
    """Φ of each state. Numbers are NaN where a state was not asked for or is unreachable.

    A mechanism's index is its bit mask over the nodes; index 0, the empty one, holds 0.
    """

    phi: NDArray[np.float64]
    """(..., states). IIT 3.0: Φ at the minimum cut. IIT 4.0: Σφ_d + Σφ_r."""
    by_mechanism: NDArray[np.float64]
    """(..., states, mechanisms). Each mechanism's share of Φ; a state's shares sum to it."""
    mechanism_phi: NDArray[np.float64]
    """(..., states, mechanisms). Each concept's or distinction's own φ; 0 for the others."""
    system_phi: NDArray[np.float64]
    """(..., states). The system's irreducibility: φ_s in IIT 4.0, Φ again in IIT 3.0."""
    tied: NDArray[np.bool_]
    """(..., states). Whether a tie rule chose a purview, specified state, partition or cut."""
    phi_min: NDArray[np.float64]
    """(..., states). The least Φ over tied system states and purviews. Native IIT 4.0 only."""
    phi_max: NDArray[np.float64]
    """(..., states). The greatest."""

    def __repr__(self) -> str:
        return self._printed("Φ of each state", ["phi", "system_phi"])

    @classmethod
    def blank(cls, networks: int, states: int) -> "PhiResult":
        """A result with nothing computed yet."""
        return cls.empty((networks, states), states)

    @classmethod
    def empty(cls, shape: tuple[int, ...], mechanisms: int) -> "PhiResult":
        """The same, of any shape."""
        numbers, vectors = np.full((4, *shape), np.nan), np.full((2, *shape, mechanisms), np.nan)
        tied = np.zeros(shape, dtype=bool)
        return cls(numbers[0], vectors[0], vectors[1], numbers[1], tied, numbers[2], numbers[3])

    def take(self, index: Any) -> "PhiResult":
        """Return the entries at `index` of the leading axes."""
        taken = [values[index] for values in self.arrays().values()]
        return PhiResult(*taken, version=self.version)

    def put(self, index: Any, rows: "PhiResult") -> None:
        """Write `rows` over the entries at `index` of the leading axes."""
        for name, values in self.arrays().items():
            values[index] = getattr(rows, name)


@dataclass(frozen=True, repr=False)
class ComplexResult(_Result):
    """Each state's maximal complex. The fields are that system's, as in a `PhiResult`.

    Where there is no complex, the numbers are 0. Where a state was not asked for or is
    unreachable, `nodes` is 0 and the numbers are NaN.
    """

    nodes: NDArray[np.int64]
    """(..., states). The complex as a bit mask."""
    phi: NDArray[np.float64]
    by_mechanism: NDArray[np.float64] | None
    """By the network's masks; None for a network of over eight nodes."""
    mechanism_phi: NDArray[np.float64] | None
    system_phi: NDArray[np.float64]
    tied: NDArray[np.bool_]
    """Also where a tie bears on which candidate is the complex."""
    phi_min: NDArray[np.float64]
    """Also over the candidates that a tie could make the maximal complex."""
    phi_max: NDArray[np.float64]

    def __repr__(self) -> str:
        return self._printed("the maximal complex of each state", ["nodes", "phi", "system_phi"])

    @classmethod
    def of(cls, nodes: NDArray[np.int64], values: PhiResult) -> "ComplexResult":
        fields = dict(vars(values))
        if not values.by_mechanism.shape[-1]:
            fields |= {"by_mechanism": None, "mechanism_phi": None}
        return cls(nodes, **fields)


class Details(NamedTuple):
    """What one system's Φ is made of. Masks number the system's own nodes from 0."""

    mechanisms: NDArray[np.int64]
    purviews: NDArray[np.int64]  # (mechanisms, direction), as is `phis`
    phis: NDArray[np.float64]
    kept_inputs: NDArray[Any] | None  # of each node, at the minimum partition
    specified: NDArray[np.int64] | None = None  # IIT 4.0: the system's cause and effect states
    repertoires: NDArray[np.float64] | None = None  # IIT 3.0: (mechanisms, direction, states)
