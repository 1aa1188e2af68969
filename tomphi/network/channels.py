"""From the channels of a recording to the series of its nodes."""

from collections.abc import Iterator, Sequence

import numpy as np

from tomphi.errors import InputError
from tomphi.network.method import RecordingMethod
from tomphi.network.pca import principal_components

OWN_NODES = 5  # up to this many channels are the nodes themselves
COMPONENTS = 4
SWAMPING = 0.99  # of the variance


class NoNodes(InputError):
    """The channels give no network. `reason` is a word for why."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def count_nodes(channels: int, nodes: int | None) -> int:
    return nodes if nodes is not None else channels if channels <= OWN_NODES else COMPONENTS


def downsampled(values: np.ndarray, factor: int) -> np.ndarray:
    """The mean of every `factor` rows, of which there is a whole multiple."""
    return values.reshape(-1, factor, values.shape[1]).mean(axis=1) if factor > 1 else values


def _variances(values: np.ndarray) -> np.ndarray:
    return np.array([column.var() for column in values.T])  # with no copy of the whole


def cautions(
    values: np.ndarray, names: Sequence[str], nodes: int, method: RecordingMethod
) -> Iterator[str]:
    """Of one channel, or one time point, that decides the nodes by itself."""
    variances, reduced = _variances(values), nodes < len(names)
    if reduced and not method.standardize and variances.max() > SWAMPING * variances.sum():
        yield (
            f"Channel {names[int(variances.argmax())]!r} has over {SWAMPING:.0%} of the variance, "
            "so the first component is that channel. `standardize` scales the channels alike."
        )
    means = values.mean(axis=0)
    reach = np.maximum(values.max(axis=0) - means, means - values.min(axis=0))
    spiked = len(values) >= 100 and (reach**2 > len(values) * variances / 2)[variances > 0].any()
    if spiked and (reduced or method.threshold == "mean"):
        yield (
            "One time point has over half of a channel's variance, and so sways the threshold and "
            "any components. Clean such artefacts out first."
        )


def node_series(
    values: np.ndarray, names: Sequence[str], nodes: int, standardize: bool
) -> np.ndarray:
    """The channels themselves, or so many of their principal components."""
    flat = np.ptp(values, axis=0) == 0
    if flat.any() and (nodes == len(names) or standardize):
        raise NoNodes("constant", f"channel {names[flat.argmax()]!r} never changes; leave it out")
    if nodes == len(names):
        return values
    if len(values) <= nodes:
        raise NoNodes("too_short", f"{len(values)} time points cannot give {nodes} components")
    spreads = np.sqrt(np.where(flat, 1.0, _variances(values)))
    found = principal_components(values / spreads if standardize else values, nodes)
    if found is not None:
        return found
    if principal_components((values - values.mean(axis=0)) / spreads, nodes) is None:
        raise NoNodes(
            "collapsed",
            f"the series varies in fewer than {nodes} directions, so some nodes would be "
            "rounding noise; ask for fewer nodes",
        )
    sizes = np.abs(values).max(axis=0) / (spreads if standardize else 1)
    raise NoNodes(
        "swamped",
        f"the values of channel {names[sizes.argmax()]!r} are so large that they swamp the "
        "principal components. If it is a time stamp, leave it out; if not, centre the channels "
        "and scale them alike (`standardize`)",
    )
