"""The report of a Φ study."""

from tomphi.report.phi.compose import write_report

__all__ = ["write_report"]
