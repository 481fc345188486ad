"""What a register or an interrupt has to do with the world, going by its vendor's name."""

import re
from typing import Literal, NamedTuple

Kind = Literal["time", "analog", "pins", "LEDs", "serial", "other"]


class Role(NamedTuple):
    kind: Kind
    read: str = ""  # patterns for the registers whose reading is an input,
    written: str = ""  # whose writing is an output,
    vector: str = ""  # and for interrupts


_PORT = r"P(\d+|[A-FJ])"
_TIMERS = r"(LP)?TIM\w*|TCC?\d*|[LP]?TMR\d*|CTIMER\d*|RTC\d*|PIT\w*"
_LINKS = r"(LP)?US?ARTE?\w*|SPI\w*|I2C\w*|TWI\w*|SERCOM\w*|(FD)?CAN\d*"
_CONVERTERS = r"(SA)?ADC\w*|(A|LP)?COMP\d*"
_GPIO = r"GPIO\w*|PORT\w*|PIO\w*|P\d|PT[A-Z]|SIO"
_ROLES = {
    "msp430": (
        Role("pins", rf"{_PORT}(IN|IFG|IV)(_[LH])?", rf"{_PORT}(OUT|DIR)(_[LH])?", r"PORT\d+"),
        Role("serial", r"\w+RXBUF\w*", r"\w+TXBUF\w*", r"E?USCI\w+|USART\w+"),
        Role(
            "analog",
            r"ADC\d+MEM\w+|C[DE](CTL1|INT|IV)\w*|CACTL2",
            r"DAC12_\dDAT",
            r"ADC\w*|COMP\w+",
        ),
        Role("time", r"T[AB]\d*(R|IV|CCTL\d+)(_[LH])?|RTC(?!CTL)\w+", "", r"TIMER\w+|WDT|RTC\w*"),
    ),
    "avr": (
        Role("pins", r"PIN[A-L]|EIFR|PCIFR", r"(PORT|DDR|PIN)[A-L]", r"(PC)?INT\d+"),
        Role("serial", r"UDR\d*|SPDR|TWDR", r"UDR\d*|SPDR|TWDR", r"USART\w*|SPI\w*|TWI"),
        Role("analog", r"ADC[LHW]?|ACSR", "", r"ADC|ANALOG_COMP"),
        Role("time", r"TCNT\w+|ICR\w+|E?TIFR\d*", "", r"TIMER\w+|WDT"),
    ),
    "arm": (
        Role(
            "pins",
            rf"({_GPIO})_(IDR|IN\d*|PIN\w*|PDIR|PDSR|DATA|DIN|GPIO_IN)",
            rf"({_GPIO})_(ODR|BSRR|BRR|OUT\w*|P[DSCT]OR|[SC]ODR|SET\w*|CLR\w*|DATA|DOUT\w*"
            r"|GPIO_OUT\w*)",
            rf"EXTI\w*|{_GPIO}",
        ),
        Role(
            "serial",
            rf"({_LINKS})_(DR|D|RDR|RXD\w*|R?DATA|RHR)|(RADIO|USB\w*)_\w+",
            rf"({_LINKS})_(DR|D|TDR|TXD\w*|T?DATA|THR)|(RADIO|USB\w*|ITM)_\w+",
            rf"{_LINKS}|RADIO|USB\w*",
        ),
        Role("analog", rf"({_CONVERTERS})_(J?DR\d*|RES\w*|R[AB]?|DATA\w*)", r"DAC\w+", _CONVERTERS),
        Role("time", rf"({_TIMERS})_\w+|SYST_C[SV]R|DWT_CYCCNT", "", rf"{_TIMERS}|SysTick"),
    ),
}
# Interrupts that the CPU or the memory raises.
_INNER = re.compile(
    r"RESET|\w*Fault|MemManage|SVCall|PendSV|DebugMon\w*|SYSNMI|(DAC)?DMA\w*|AES\w*|LEA|\w+_READY"
)
# A vendor's peripherals that are known to be inside the chip, or to have the roles above.
_KNOWN = re.compile(
    rf"(SCB|NVIC|FPU|SYST|DWT|MPU|FPB|RCC|PWR|POWER|CLOCK|FLASH|NVM\w*|SYS\w*|DBG\w*|DMA\w*|CRC\w*"
    rf"|[IW]*WD[GT]\w*|EXTI|AFIO|{_TIMERS}|{_LINKS}|{_CONVERTERS}|{_GPIO})_\w+|DEMCR|DHCSR"
)


def kind_of_register(machine: str, name: str | None, writes: bool) -> Kind | None:
    """None if the access stays inside the chip."""
    for role in _ROLES[machine]:
        if name and re.fullmatch(role.written if writes else role.read, name):
            return role.kind
    return "other" if machine == "arm" and not (name and _KNOWN.fullmatch(name)) else None


def faces_the_world(peripheral: str) -> bool:
    """Whether a Cortex-M's peripheral is a port, a serial link or a converter."""
    return bool(re.fullmatch(f"{_GPIO}|{_LINKS}|{_CONVERTERS}", peripheral))


def kind_of_vector(machine: str, name: str) -> Kind | None:
    if _INNER.fullmatch(name):
        return None
    return next((role.kind for role in _ROLES[machine] if re.fullmatch(role.vector, name)), "other")
