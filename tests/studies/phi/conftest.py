from tests.runs.small import finished, small  # noqa: F401
