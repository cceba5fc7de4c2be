"""A Griffe extension that zensical.toml loads. It lays out the API reference, and makes its warnings fatal."""

import itertools
import logging

import griffe

RESULTS = {"Breakdown", "Comparison", "Domain", "Reference", "Stability", "Study"}
"""Users get these from the package and never call them, so the reference leaves out their constructors."""


class Fatal(logging.Handler):
    """`zensical build --strict` only prints a warning about a docstring, and goes on."""

    def emit(self, record: logging.LogRecord) -> None:
        raise RuntimeError(record.getMessage())


logging.getLogger("mkdocs.plugins").addHandler(Fatal(logging.WARNING))


class Layout(griffe.Extension):
    """Changes the parsed docstrings before they are shown."""

    def on_function(self, *, func: griffe.Function, **_) -> None:
        if func.docstring:
            sections = func.docstring.parsed
            sections[:] = map(_laid_out, sections)

    def on_class(self, *, cls: griffe.Class, **_) -> None:
        if cls.docstring:
            sections = cls.docstring.parsed
            sections[:] = map(_laid_out, sections)
            if cls.name in RESULTS:
                sections[:] = [item for item in sections if not isinstance(item, griffe.DocstringSectionParameters)]
                cls.members.pop("__init__", None)


def _laid_out(section: griffe.DocstringSection) -> griffe.DocstringSection:
    if isinstance(section, griffe.DocstringSectionParameters):
        # Griffe repeats the entry `eps, kernel` for each name, with the type and the default of the first.
        groups = itertools.groupby(section.value, key=lambda parameter: parameter.description)
        section.value = [
            griffe.DocstringParameter(", ".join(parameter.name for parameter in group), description=description)
            for description, group in groups
        ]
    if isinstance(section, griffe.DocstringSectionReturns) and not any(item.description for item in section.value):
        types = ", ".join(f"`{item.annotation}`" for item in section.value)
        return griffe.DocstringSectionText(f"**Returns:** {types}")
    return section
