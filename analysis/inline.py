"""Lets a result show itself in a notebook, without knowing the layers above it that draw."""

from functools import singledispatch


@singledispatch
def inline_html(subject: object) -> str | None:
    """For `_repr_html_`. `analysis.documents.files` registers how results look."""
    return None
