"""What the chips of one family of CPU have in common."""

from wringerx.records import dataclass


@dataclass(frozen=True)
class Family:
    """On MSP430 a vector is known by its address, and on the others by its number."""

    cores: tuple[str, ...]  # the first is the default
    address_space: int
    vectors: range
    reset_vector: int
    sleep_modes: tuple[str, ...]  # by the number that the core gives each
    modes_without_peripherals: tuple[str, ...] = ()
    meters_code_in_ram: bool = False
    has_pages: bool = False  # Its large regions of registers are held only where touched.


FAMILIES = {
    "arm": Family(
        ("cortex-m0plus", "cortex-m3", "cortex-m4"),
        1 << 32,
        vectors=range(240),
        reset_vector=1,
        sleep_modes=("sleep", "deep_sleep"),
        has_pages=True,
    ),
    "msp430": Family(
        ("msp430", "msp430x"),
        1 << 20,
        vectors=range(0xFF80, 0x10000, 2),
        reset_vector=0xFFFE,
        sleep_modes=("lpm0", "lpm1", "lpm2", "lpm3", "lpm4", "lpm3_5", "lpm4_5"),
        modes_without_peripherals=("lpm3_5", "lpm4_5"),
        meters_code_in_ram=True,
    ),
    "avr": Family(
        ("avr",),
        0x820000,
        vectors=range(64),
        reset_vector=0,
        # The two that are reserved count as `power_save`.
        sleep_modes=(
            "idle",
            "adc_noise_reduction",
            "power_down",
            *["power_save"] * 3,
            "standby",
            "extended_standby",
        ),
    ),
}
