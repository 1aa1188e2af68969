"""Kinds of value that several studies' keys take."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from tomphi.settings.models import listed

Item = TypeVar("Item")


def no_repeats(values: list[Any]) -> list[Any]:
    for position, value in enumerate(values):
        if value in values[:position]:
            raise ValueError(f"{value!r} is listed twice")
    return values


def no_boolean(value: Any) -> Any:
    """Refuse true and false, which pydantic would take for 1 and 0."""
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _one_or_many(value: Any) -> Any:
    """`tasks = "Hinting"` means a list of one, and a name may be a number."""
    values = value if isinstance(value, list | tuple) else [value]
    return [str(item) if type(item) in (int, float) else item for item in values]


Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
RowValues = dict[str, Annotated[Names, Field(min_length=1)]]
"""By the user's headings, the values of the rows to keep or to drop."""


Levels = Annotated[
    list[Item],
    BeforeValidator(listed),
    Field(min_length=1, max_length=1000),
    AfterValidator(no_repeats),
]
Whole = Annotated[int, BeforeValidator(no_boolean)]
Seed = Annotated[Whole, Field(ge=0, lt=2**32)]
Version = Annotated[
    Literal["3.0", "4.0", "4.0-2026"],
    BeforeValidator(lambda value: {"3": "3.0", "4": "4.0"}.get(str(value), str(value))),
]
