"""The firmware's inputs and outputs, found without running it."""

from wringerx.explaining.interfaces.listing import Interface, Interfaces, interfaces_of

__all__ = ["Interface", "Interfaces", "interfaces_of"]
