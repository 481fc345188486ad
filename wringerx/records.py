"""`dataclass`, quicker to define. For the packages that every command imports.

The standard one compiles six methods for each frozen class, which was a third of the start-up. This
compiles only `__init__`, and leaves it to mypy to see that nothing assigns to a frozen field. A
subclass of such a class must use it too.
"""

import dataclasses
from collections.abc import Callable
from operator import attrgetter
from reprlib import recursive_repr
from typing import TYPE_CHECKING, Any

__all__ = ["dataclass"]


@recursive_repr()
def _repr(self: Any) -> str:
    shown = (f"{f.name}={getattr(self, f.name)!r}" for f in dataclasses.fields(self) if f.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _values(names: list[str]) -> Callable[[Any], tuple[Any, ...]]:
    if len(names) > 1:
        return attrgetter(*names)
    return (lambda self: (getattr(self, names[0]),)) if names else (lambda _: ())


def _define(cls: type, frozen: bool, eq: bool, options: dict[str, bool]) -> type:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or one would be made from its signature
    cls = dataclasses.dataclass(cls, repr=False, eq=False, **options)
    values = _values([field.name for field in dataclasses.fields(cls) if field.compare])

    def equals(self: Any, other: Any) -> Any:
        return values(self) == values(other) if type(other) is type(self) else NotImplemented

    methods: dict[str, Any] = {"__repr__": _repr}
    if eq:
        methods["__eq__"] = equals
        methods["__hash__"] = (lambda self: hash(values(self))) if frozen else None
    for name, method in methods.items():
        if vars(cls).get(name) is None:
            setattr(cls, name, method)
    return cls


if TYPE_CHECKING:
    from dataclasses import dataclass
else:

    def dataclass(cls=None, /, *, frozen=False, eq=True, kw_only=False, slots=False):
        def define(cls):
            return _define(cls, frozen, eq, {"kw_only": kw_only, "slots": slots})

        return define(cls) if cls else define
