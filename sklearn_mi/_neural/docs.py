"""Docstring sections that a subclass inherits."""

import re
from inspect import cleandoc

_SECTION = re.compile(r"^(\w+)\n-+\n(.*?)(?=\n\n|\Z)", re.MULTILINE | re.DOTALL)


def inherit_docstring[Class: type](cls: Class) -> Class:
    """Replace ``{parameters}`` and the like with that section of the base class."""
    text = cleandoc(cls.__doc__ or "")
    for title, body in _SECTION.findall(cleandoc(cls.__bases__[0].__doc__ or "")):
        text = text.replace(f"{{{title.lower()}}}", body)
    cls.__doc__ = text
    return cls
