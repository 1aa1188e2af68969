"""Integrated information of small binary networks, under IIT 3.0 and IIT 4.0 (2023 and 2026).

Importing this package loads neither numba nor PyPhi; each function loads what it needs.
"""

from tomphi.iit.batch import compile_kernels, maximal_complex, phi
from tomphi.iit.result import ComplexResult, PhiResult
from tomphi.iit.structures import Structure
from tomphi.iit.unfold import complexes, structure

__all__ = [
    "ComplexResult",
    "PhiResult",
    "Structure",
    "compile_kernels",
    "complexes",
    "maximal_complex",
    "phi",
    "structure",
]
