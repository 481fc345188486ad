"""Unsigned LEB128, in which modules, bytecode and link messages hold their numbers."""


def varints(*numbers: int) -> bytes:
    data = bytearray()
    for number in numbers:
        while number > 0x7F:
            data.append(number & 0x7F | 0x80)
            number >>= 7
        data.append(number)
    return bytes(data)


class VarintReader:
    """Raises IndexError past the end."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.offset = 0

    @property
    def at_end(self) -> bool:
        return self.offset >= len(self._data)

    def number(self) -> int:
        number = shift = 0
        while True:
            byte = self._data[self.offset]
            self.offset += 1
            number |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return number

    def take(self, size: int) -> bytes:
        if self.offset + size > len(self._data):
            raise IndexError("past the end")
        self.offset += size
        return self._data[self.offset - size : self.offset]

    def rest(self) -> bytes:
        return self.take(len(self._data) - self.offset)


def numbers_in(data: bytes) -> list[int]:
    reader, numbers = VarintReader(data), []
    while not reader.at_end:
        numbers.append(reader.number())
    return numbers
