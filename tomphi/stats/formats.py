"""Numbers and settings as a page or a sentence shows them: a dash where there is none."""

import json
import math
from itertools import pairwise
from pathlib import PurePath
from typing import Any

from tomphi.stats.limits import ALPHA


def _missing(value: Any) -> bool:
    return value is None or math.isnan(value)


def number(value: Any, digits: int = 3) -> str:
    """To so many significant digits, or whole if it has more before the point."""
    if _missing(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 10**digits else f"{value:.{digits}g}"


def percent(share: Any) -> str:
    """A half rounds up, as people do it."""
    return "–" if _missing(share) else f"{math.floor(100 * share + 0.5 + 1e-9)}%"


def p_value(p: Any) -> str:
    """With the digits that it takes to show its side of 0.05."""
    if _missing(p):
        return "–"
    if p < 0.001:
        return "< 0.001"
    digits = 3 if p < 0.1 else 2
    if 0 < abs(p - ALPHA) < 0.0005:
        digits = 4
    return f"{p + 1e-12:.{digits}f}"


def p_is(p: Any) -> str:
    """As "p = 0.012" or "p < 0.001". Every sentence and figure gives a p through this file."""
    text = p_value(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def setting(value: Any) -> str:
    """Empty for one that is not set, and for a path: a reader is not to see it."""
    if isinstance(value, str) and PurePath(value).is_absolute():
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        shown = {key: setting(item) for key, item in value.items()}
        return "; ".join(f"{key}: {text}" for key, text in shown.items() if text)
    if isinstance(value, list | tuple):
        whole = len(value) > 4 and all(type(item) is int for item in value)
        if whole and len(steps := {b - a for a, b in pairwise(value)}) == 1:
            span = f"{value[0]} to {value[-1]}"
            return span if steps == {1} else f"{span} in steps of {min(steps)}"
        return ", ".join(filter(None, map(setting, value)))
    if isinstance(value, str) and (value != value.strip() or "\n" in value):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)
