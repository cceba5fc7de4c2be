"""The public names of the package, for tests that hold all of them to a rule."""

import inspect

import poissonref as pr


def exports():
    """Everything that `__init__.pyi` exports, and what its exported modules do."""
    for name in pr.__all__:
        entry = getattr(pr, name)
        if inspect.ismodule(entry):
            own = [key for key, item in vars(entry).items() if getattr(item, "__module__", None) == entry.__name__]
            yield from (getattr(entry, key) for key in getattr(entry, "__all__", own) if not key.startswith("_"))
        else:
            yield entry


def function_in(member):
    """The function behind a method or a property. Anything else is returned as it is."""
    for holder in ("func", "fget", "__func__"):
        member = getattr(member, holder, member)
    return member
