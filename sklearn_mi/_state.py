"""Frozen dataclasses for fitted state, whose pickles do not name their module."""

from dataclasses import dataclass, fields
from typing import dataclass_transform

_STATE_CLASSES: dict[str, type] = {}


@dataclass_transform(frozen_default=True)
def fitted_state[State](cls: type[State]) -> type[State]:
    """Make ``cls`` a frozen dataclass that is pickled as its name and its fields.

    The class can then move between modules. Renaming it or a field changes the format.
    """

    def reduce_state(state: State) -> tuple[object, ...]:
        return restore_state, (cls.__name__, {n: getattr(state, n) for n in names})

    state_class = dataclass(frozen=True, eq=False)(cls)
    names = [field.name for field in fields(state_class)]  # type: ignore[arg-type]
    state_class.__reduce__ = reduce_state  # type: ignore[assignment, method-assign]
    _STATE_CLASSES[cls.__name__] = state_class
    return state_class


def restore_state(class_name: str, values: dict[str, object]) -> object:
    """Rebuild an instance. Pickles name this function, so it must not move."""
    return _STATE_CLASSES[class_name](**values)
