"""Readers of recorded traces. docs/supply-traces.md describes the formats."""

from collections.abc import Mapping
from pathlib import Path

from wringerx.errors import InputError
from wringerx.spelling import listing
from wringerx.supply.recorded import Trace
from wringerx.supply.traces.ekho import EkhoTrace
from wringerx.supply.traces.shepherd import ShepherdTrace
from wringerx.supply.traces.table import TableTrace
from wringerx.userfiles import cannot_read

_OPTIONS = {
    "csv": ("column", "unit", "time", "time-unit", "rate", "decimal"),
    "shepherd": ("column",),
    "ekho": ("rate",),
}
_HDF5 = b"\x89HDF\r\n\x1a\n"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_trace(path: Path, options: Mapping[str, str], is_harvest: bool) -> Trace:
    """`is_harvest`: it feeds a capacitor, so its measure is "A", "W" or "IV", and not "V"."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a plain file", "a trace may be read more than once")
        with path.open("rb") as stream:
            start = stream.read(len(_HDF5))
        if not start:
            raise InputError(f"{path} is empty")
        format = options.get("format", "").lower() or _format(path, start)
        if format not in _OPTIONS:
            raise InputError(f"a trace has no format `{format}`", f"give {listing(_OPTIONS, 'or')}")
        for key in sorted(options.keys() - {"format", *_OPTIONS[format]}):
            hint = f"it takes {listing(_OPTIONS[format])}"
            raise InputError(f"`{key}` does not apply to {path}, whose format is {format}", hint)
        if format == "shepherd":
            return ShepherdTrace(path, options.get("column"), is_harvest)
        if format == "ekho":
            return EkhoTrace(path, options.get("rate"), is_harvest)
        return TableTrace(path, options, is_harvest)
    except OSError as error:
        raise cannot_read(path, error) from None


def _format(path: Path, start: bytes) -> str:
    suffix = path.suffix.lower()
    if start == _HDF5 or suffix in (".h5", ".hdf5"):
        return "shepherd"
    if start.startswith(_WORKBOOKS):
        raise InputError(f"{path} is a workbook or an archive", "save the trace as CSV")
    return "ekho" if suffix == ".ivs" else "csv"
