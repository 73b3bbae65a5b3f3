"""The format version of pickled estimators, and the upgrade of earlier ones.

Version 1 is release 0.1.0, which wrote no version. Version 2 was never released.
"""

from dataclasses import MISSING
from functools import cache
from typing import Any, ClassVar, override

from sklearn.base import BaseEstimator

from ._validation import Constraints, check_parameters

FORMAT_VERSION = 3
# Attributes as an earlier release pickled them: untyped input.
type PickledState = dict[str, Any]


class VersionedEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator with validated parameters, whose pickles open in later releases.

    A subclass is a dataclass, so a parameter that a pickle lacks has its default.
    """

    _parameter_constraints: ClassVar[Constraints] = {}

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """Inspect the signature once: that takes a tenth of a small fit."""
        return list(super()._get_param_names())

    def _check_parameters(self) -> None:
        """Raise on an invalid parameter, whatever the data."""
        cls = type(self)
        values = {  # a dataclass keeps its defaults, which are valid, in the class
            name: value
            for name in self._get_param_names()
            if (value := getattr(self, name)) is not getattr(cls, name, MISSING)
        }
        check_parameters(cls.__name__, values, self._parameter_constraints)

    def _upgrade_from_version_1(self, state: PickledState) -> None:
        """Rewrite the attributes of a version 1 pickle, fitted or not, in place."""

    @override
    def __getstate__(self) -> PickledState:
        return {**super().__getstate__(), "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: PickledState) -> None:
        state = dict(state)
        version = state.pop("_format_version", 1)
        if version == 1:
            self._upgrade_from_version_1(state)
        elif version != FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was pickled in format version {version}, "
                f"but this release reads versions 1 and {FORMAT_VERSION}. Open it with "
                "the release of sklearn_mi that wrote it."
            )
        super().__setstate__(state)
