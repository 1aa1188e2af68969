"""Compile every kernel into the cache: `python -m tomphi.compile`, as the Φ image does."""

from tomphi import iit
from tomphi.studies.phi.stages import warmup


def compile_all() -> None:
    iit.compile_kernels()
    warmup.search()
    warmup.ensemble()
    warmup.on_request()
    warmup.regression()


if __name__ == "__main__":
    compile_all()
