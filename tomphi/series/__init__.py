"""Φ of any time series, or of a TPM, by the steps that the studies take."""

from tomphi.series.compute import phi
from tomphi.series.labels import state_label
from tomphi.series.result import Integration, SeriesPhi

__all__ = ["Integration", "SeriesPhi", "phi", "state_label"]
