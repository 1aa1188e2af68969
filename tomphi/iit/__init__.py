"""Integrated information of small binary networks, under IIT 3.0 and IIT 4.0 (2023).

Importing this package loads neither numba nor PyPhi; `phi` loads what it needs.
"""

from tomphi.iit.batch import compile_kernels, phi
from tomphi.iit.result import PhiResult

__all__ = ["PhiResult", "compile_kernels", "phi"]
