"""The report of a Φ study."""

from tomphi.studies.phi.report.compose import write_report

__all__ = ["write_report"]
