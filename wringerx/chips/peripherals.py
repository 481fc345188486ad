"""The `[peripherals]` of a chip file: which models it has, and how each is wired."""

from collections.abc import Collection, Iterator

from wringerx.chips.chip import Chip, Peripheral
from wringerx.chips.models import Key, PeripheralModel, model_names, peripheral_model
from wringerx.native import lib
from wringerx.tomlfile import Table


def read_peripherals(table: Table, chip: Chip) -> Iterator[Peripheral]:
    owners: dict[int, tuple[str, Key]] = {}
    for index, name in enumerate(table):
        if index == lib.WX_SIM_MAX_PERIPHERALS:
            raise table.error(name, f"is past the limit of {index} peripherals")
        entry = table.table(name)
        model = peripheral_model(entry.choice("model", "model", model_names(chip.machine)))
        keys = (*model.registers, *model.vectors, *model.rates, *model.numbers)
        entry.allow("model", "names", *["pins"] * bool(model.pin_count), *(k.name for k in keys))
        settings: dict[str, str | int] = dict(_registers(entry, model, chip, owners))
        for key in model.vectors:
            if vector := _named(entry, key, "vector", chip.vectors):
                settings[key.name] = vector
        for key in (*model.rates, *model.numbers):
            is_rate = key in model.rates
            least, most = (
                (lib.WX_SIM_MIN_HZ, lib.WX_SIM_MAX_HZ) if is_rate else (0, lib.WX_SIM_ABSENT - 1)
            )
            if key.name in entry.values or not key.optional:
                settings[key.name] = entry.number(key.name, least, most)
        prefix = entry.take("pins", str) if model.pin_count else ""
        yield Peripheral(
            name, model.name, settings, tuple(f"{prefix}{n}" for n in range(model.pin_count))
        )


def _named(entry: Table, key: Key, what: str, known: Collection[str]) -> str | None:
    """A key that is left out names what `names` makes of it: TA0CTL, from `TA0{}` and CTL."""
    usual = entry.take("names", str, "{}").replace("{}", key.name)
    if key.name not in entry.values and (usual in known or key.optional):
        return usual if usual in known else None
    return entry.choice(key.name, what, known)


def _registers(
    entry: Table, model: PeripheralModel, chip: Chip, owners: dict[int, tuple[str, Key]]
) -> Iterator[tuple[str, str]]:
    for key in model.registers:
        if not (name := _named(entry, key, "register", chip.registers)):
            continue
        register = chip.registers[name]
        if register.size != key.size:
            raise entry.error(
                key.name, f"must name a register of {key.size} byte{'s' * (key.size > 1)}"
            )
        owner, other = owners.setdefault(register.address, (entry.prefix + key.name, key))
        if owner != entry.prefix + key.name and not (key.shared and other.shared):
            raise entry.error(key.name, f"names the same register as `{owner}`")
        yield key.name, name
