"""What is computed once for a pool or its scores, and then serves every shuffle or seed."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

KEPT_BYTES, KEPT_THINGS = 2**26, 256  # for each pool, beside the newest thing
Kept = TypeVar("Kept")
_kept: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()


def remembered(pool: object, key: Hashable, make: Callable[[], Kept]) -> Kept:
    """What `make` gave for this pool and key. It goes with the pool, and so must not hold it."""
    own = _kept.setdefault(pool, {})
    if key not in own:
        while (
            len(own) > KEPT_THINGS
            or sum(getattr(one, "nbytes", 0) for one in own.values()) > KEPT_BYTES
        ):
            del own[next(iter(own))]
        own[key] = make()
    found: Kept = own[key]
    return found
