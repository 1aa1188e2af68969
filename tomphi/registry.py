"""The kinds of study. A study file names one as its `kind`."""

# Each module declares its `STUDY`. A file with no `kind` is of the first.
KINDS = {
    "phi": "tomphi.studies.phi.study",
    "mindreading": "tomphi.studies.mindreading.study",
    "series": "tomphi.studies.series.study",
}
