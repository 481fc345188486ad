"""What an MSP430 or MSP430X instruction does to the stack and to the flow of control."""

from collections.abc import Callable

from wringerx.firmware.frames.steps import Assign, Effect, Flow, Load, Pop, Push, Step, Store

PC, SP, SR, CONSTANTS = 0, 1, 2, 3

_MOV, _ADD, _SUBC, _SUB, _CMP, _BIT, _XOR = 4, 5, 7, 8, 9, 11, 14
_PUSH, _CALL = 4, 5
_REGISTER, _INDEXED, _INDIRECT, _INCREMENT = range(4)
_RETI = 0x1300
_CALL_EFFECTS = tuple(map(Assign, range(11, 16)))
_CALL_IMMEDIATE, _CALLA_IMMEDIATE = 0x12B0, 0x13B0
_CALLA_WORDS = {4: 1, 5: 2, 6: 1, 7: 1, 8: 2, 9: 2, 11: 2}  # by addressing mode


def decode(read: Callable[[int, int], bytes | None], address: int) -> Step | None:
    """None if there is no instruction at `address`."""
    data = next(filter(None, (read(address, size) for size in (8, 6, 4, 2))), None)
    if data is None or address % 2:
        return None
    words = [int.from_bytes(data[index : index + 2], "little") for index in range(0, 8, 2)]
    extension = words.pop(0) if 0x1800 <= words[0] < 0x2000 else None
    word = words[0]
    step: Step | None
    if word >= 0x4000:
        step = _two_operands(words, extension)
    elif 0x1000 <= word < _RETI:
        step = _one_operand(words, extension)
    elif extension is not None or word == 0:
        return None
    elif word >= 0x2000:
        target = address + 2 + 2 * _signed(word & 0x3FF, 10)
        step = Step(2, Flow.JUMP if word >= 0x3C00 else Flow.BRANCH, target)
    elif word >= 0x1400:
        step = _several_registers(word)
    elif word == _RETI:
        step = Step(2, Flow.RETURN_FROM_INTERRUPT)
    elif word > _RETI:
        count = _CALLA_WORDS.get(word >> 4 & 15)
        callee = (word & 15) << 16 | words[1] if word & 0xFFF0 == _CALLA_IMMEDIATE else None
        step = Step(2 * count, Flow.CALL, effects=_CALL_EFFECTS, callee=callee) if count else None
    else:
        step = _address_instruction(words)
    if step is not None and extension is not None:
        step = step._replace(size=step.size + 2)
    return step if step is not None and step.size <= len(data) else None


def _signed(value: int, bits: int) -> int:
    return value - (1 << bits) if value >> bits - 1 else value


def _operand_size(word: int, extension: int | None) -> int:
    if not word & 0x40:
        return 2
    return 1 if extension is None or extension & 0x40 else 4


def _has_word(register: int, mode: int) -> bool:
    return (mode == _INDEXED and register != CONSTANTS) or (mode, register) == (_INCREMENT, PC)


def _constant(register: int, mode: int, word: int) -> int | None:
    if register == CONSTANTS:
        return (0, 1, 2, -1)[mode]
    if register == SR and mode >= _INDIRECT:
        return 4 if mode == _INDIRECT else 8
    return _signed(word, 16) if (mode, register) == (_INCREMENT, PC) else None


def _two_operands(words: list[int], extension: int | None) -> Step:
    word = words[0]
    opcode, source, mode, destination = word >> 12, word >> 8 & 15, word >> 4 & 3, word & 15
    to_memory, width = bool(word & 0x80), _operand_size(word, extension)
    count = 1 + _has_word(source, mode) + to_memory
    constant = _constant(source, mode, words[1])
    effects: list[Effect] = []
    if mode in (_INDEXED, _INDIRECT):
        effects.append(Load(source, _signed(words[1], 16) if mode == _INDEXED else 0))
    if to_memory and opcode != _MOV:
        effects.append(Load(destination, _signed(words[count - 1], 16)))
    pops = (mode, source) == (_INCREMENT, SP)
    if (opcode, destination, to_memory) == (_MOV, PC, False) and pops:
        return Step(2, Flow.RETURN_FAR if width == 4 else Flow.RETURN)
    if pops:
        effects.append(
            Pop(destination if opcode == _MOV and not to_memory else None, max(width, 2))
        )
    elif mode == _INCREMENT and source > CONSTANTS:
        effects.append(Assign(source, source, width))
    if opcode in (_CMP, _BIT):
        pass
    elif to_memory:
        effects.append(Store(destination, _signed(words[count - 1], 16), width))
    elif destination == PC:
        is_direct = opcode == _MOV and constant is not None and extension is None
        return Step(2 * count, Flow.JUMP, words[1] if is_direct else None)
    elif opcode in (_ADD, _SUB) and constant is not None:
        effects.append(Assign(destination, destination, constant if opcode == _ADD else -constant))
    else:
        is_copy = opcode == _MOV and mode == _REGISTER and width > 1
        effects.append(Assign(destination, source if is_copy else None))
    reads = (source, destination) if to_memory or opcode != _MOV else (source,)
    cancels = opcode in (_SUBC, _SUB, _XOR) and (source, mode, to_memory) == (
        destination,
        _REGISTER,
        False,
    )
    return Step(2 * count, effects=tuple(effects), reads=() if cancels else reads)


def _one_operand(words: list[int], extension: int | None) -> Step:
    word = words[0]
    opcode, mode, register = word >> 7 & 7, word >> 4 & 3, word & 15
    size = 2 + 2 * _has_word(register, mode)
    if opcode == _CALL:
        callee = words[1] if word == _CALL_IMMEDIATE else None
        return Step(size, Flow.CALL, effects=_CALL_EFFECTS, reads=(register,), callee=callee)
    effects: tuple[Effect, ...] = ()
    if opcode == _PUSH:
        width = max(_operand_size(word, extension), 2)
        effects = (Push(register if mode == _REGISTER else None, width),)
    elif mode in (_REGISTER, _INCREMENT):
        effects = (Assign(register),)
    return Step(size, effects=effects, reads=(register,))


def _several_registers(word: int) -> Step:
    """PUSHM and POPM."""
    count, first, width = (word >> 4 & 15) + 1, word & 15, 2 if word & 0x100 else 4
    if word & 0x200:
        return Step(2, effects=tuple(Pop(first + index, width) for index in range(count)))
    return Step(2, effects=tuple(Push(first - index, width) for index in range(count)))


def _address_instruction(words: list[int]) -> Step:
    """MOVA, CMPA, ADDA, SUBA and the multiple rotations, by bits 7 to 4."""
    source, kind, destination = words[0] >> 8, words[0] >> 4 & 15, words[0] & 15
    size = 4 if kind in (2, 3, 6, 7, 8, 9, 10, 11) else 2
    immediate = source << 16 | words[1]
    if kind == 7:
        return Step(size, effects=(Store(destination, _signed(words[1], 16), 4),))
    if kind in (6, 9, 13):
        return Step(size)
    if (kind, source) == (1, SP):
        if destination == PC:
            return Step(size, Flow.RETURN_FAR)
        return Step(size, effects=(Pop(destination, 4),))
    if destination == PC:
        return Step(size, Flow.JUMP, immediate if kind == 8 else None)
    if kind in (10, 11):
        offset = _signed(immediate, 20) * (1 if kind == 10 else -1)
        return Step(size, effects=(Assign(destination, destination, offset),))
    if kind in (14, 15) and source in (SR, CONSTANTS):  # these two are the constants 4 and 2
        offset = (4 if source == SR else 2) * (1 if kind == 14 else -1)
        return Step(size, effects=(Assign(destination, destination, offset),))
    advance = (Assign(source, source, 4),) if kind == 1 else ()
    return Step(size, effects=(*advance, Assign(destination, source if kind == 12 else None)))
