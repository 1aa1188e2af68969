from tests.runs.small import small  # noqa: F401
