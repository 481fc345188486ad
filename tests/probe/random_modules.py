"""Modules for fuzzing. They are mostly well formed, so that they get past the verifier."""

from tests.probe.assembler import RETURN, function, module, op, primitive, small
from wringerx.native import lib
from wringerx.native.definitions import PRIMITIVES

_FORMATS = [kind | bit << 3 | bits << 6 for kind in range(5) for bit in (0, 7) for bits in (8, 64)]
_EDGES = [0, 0, 1, 1, 2, 3, 8, 255, 700, 0x1C00, 0x4400, 0xFFFE, 2**30 - 1, -1, -(2**30)]
_WIDE = [2**30 + 1, 2**32 - 1, 2**32, 2**63]
_PLACES = [
    (0x1C00, 2),
    (0x1C00, 0x800),
    (0x1C01, 3),
    (0x4400, 300),
    (0, 40),
    (2**32 - 9, 8),
    (9, 0),
]
_FUNCTIONS, _GLOBALS, _SOURCES, _RULES = 5, 4, 4, 3


def mutated(draw, image):
    data = bytearray(image)
    for _ in range(draw.choice([1, 1, 1, 2, 5])):
        at = draw.randrange(len(data))
        match draw.randrange(8):
            case 0:
                data.insert(at, draw.randrange(256))
            case 1:
                del data[at]
            case 2 | 3:
                data[at] = draw.choice([0, 1, 0x7F, 0xFF, draw.choice(data)])
            case _:
                data[at] ^= 1 << draw.randrange(8)
    return bytes(data)


def random_module(draw, addresses):
    """`addresses` are of instructions that the firmware runs."""
    shapes = [(0, 0, False)] + [
        (draw.choice([0, 0, 1, 2]), draw.randrange(3), draw.random() < 0.3)
        for _ in range(_FUNCTIONS - 1)
    ]
    writers = [_Writer(draw, shapes, shape) for shape in shapes]
    functions = [function(w.body(), *s) for w, s in zip(writers[1:], shapes[1:], strict=True)]
    links = [draw.randrange(_SOURCES) for _ in range(2 * _RULES)]
    sites, previous = [], 0
    for address in sorted(draw.choices(addresses, k=draw.randrange(6))):
        sites.append((address - previous, *_site(draw, addresses)))
        previous = address
    return module(
        writers[0].top_level(),
        *functions,
        globals=(0, _GLOBALS),
        stepping=draw.random() < 0.1,
        sources=[_source(draw) for _ in range(_SOURCES)],
        links=links,
        rules=[(2, draw.randrange(3), draw.randrange(16)) for _ in range(_RULES)],
        sites=sites,
        watchpoints=[(*draw.choice(_PLACES), draw.randrange(4)) for _ in range(2)],
    )


def _source(draw):
    kind = draw.randrange(lib.WX_SOURCE_CHANGE + 1)
    if kind in (lib.WX_SOURCE_RADIO, lib.WX_SOURCE_ASK):
        return (kind, 0x15C, draw.randrange(6))
    if kind < lib.WX_SOURCE_READ:
        return (kind,)
    flags = draw.randrange(256) & draw.randrange(256) | lib.WX_WATCH_COPY
    start, size = draw.choice(_PLACES)
    joins = [draw.randrange(128) for _ in range((size + 7) // 8)]
    return (kind, flags, start, size, *(joins if flags & lib.WX_WATCH_JOINS else ()))


def _site(draw, addresses):
    kind = draw.randrange(lib.WX_SITE_WRITE + 1)
    placement = draw.choice([lib.WX_PLACED_IN_COMPARATOR, lib.WX_PLACED_BY_PATCH])
    if kind >= lib.WX_SITE_READ:
        base, offset = draw.choice([1, 12, lib.WX_NO_REGISTER]), draw.choice([0, 0x1C00, 2**32 - 2])
        return (kind, placement, base, draw.choice([0, 1, 2, 255]), draw.randrange(2), offset)
    frame = draw.choice([0, lib.WX_NO_REGISTER]), draw.choice([0, 2, 255])
    operand = draw.choices(addresses, k=kind != lib.WX_SITE_BEFORE)
    fields = (*frame * (kind >= lib.WX_SITE_RETURN), *operand)
    return (kind, placement, draw.randrange(_SOURCES), *fields)


class _Writer:
    """Its expressions tend to have the type that is wanted, as a letter of primitives.def."""

    def __init__(self, draw, shapes, shape):
        self._draw, self._shapes = draw, shapes
        self._parameters, self._captures, self._has_rest = shape

    def top_level(self):
        code = b"".join(self._value("a", 1) + op("SET_GLOBAL", n) for n in range(_GLOBALS))
        code += primitive("%make-timer") + op("POP")
        for rule in range(_RULES):
            code += primitive("%subscribe", small(rule), self._closure(0)) + op("POP")
        return code + small(0) + RETURN

    def body(self):
        draw = self._draw
        code = b"".join(
            self._expression(2) + draw.choice([op("POP"), op("SET_GLOBAL", 0), op("SET_GLOBAL", 1)])
            for _ in range(draw.randrange(3))
        )
        return code + (self._call("TAIL_CALL", 1) if draw.random() < 0.2 else small(0) + RETURN)

    def _expression(self, depth):
        draw = self._draw
        match draw.randrange(12):
            case 0:
                return self._call("CALL", depth)
            case 1:
                return self._value("a", depth) + op("BOX") + op("UNBOX")
            case 2:
                otherwise = self._value("a", depth)
                then = self._value("a", depth) + op("JUMP", len(otherwise))
                return self._value("a", depth) + op("JUMP_IF_FALSE", len(then)) + then + otherwise
        chosen = draw.choice(list(PRIMITIVES.values()))
        count = draw.randint(
            chosen.fewest, chosen.most or chosen.fewest + 3 * (chosen.most is None)
        )
        types = (chosen.types + chosen.types[-1] * count)[:count]
        return primitive(chosen.name, *(self._value(letter, depth) for letter in types))

    def _call(self, opcode, depth):
        draw = self._draw
        number = draw.choice([PRIMITIVES["apply"].number, draw.randrange(len(PRIMITIVES))])
        callees = [self._closure(depth), op("CONSTANT", number << 4 | lib.WX_TAG_PRIMITIVE)]
        arguments = [draw.choice(callees), self._value("a", depth), self._value("p", depth)]
        arguments = arguments[: draw.randrange(4)]
        return draw.choice(callees) + b"".join(arguments) + op(opcode, len(arguments))

    def _closure(self, depth):
        number = self._draw.randrange(1, _FUNCTIONS)
        captured = (
            self._value("a" if depth else "k", depth) for _ in range(self._shapes[number][1])
        )
        return b"".join(captured) + op("CLOSURE", number)

    def _variable(self):
        slots = 1 + self._parameters + self._has_rest
        choices = [op("LOCAL", n) for n in range(slots)]
        choices += [op("FREE", n) for n in range(self._captures)]
        is_top_level = self._shapes[0] == (self._parameters, self._captures, self._has_rest)
        choices += [op("GLOBAL", n) for n in range(_GLOBALS) if not is_top_level]
        return self._draw.choice(choices)

    def _value(self, letter, depth):
        draw = self._draw
        if depth > 1 and draw.random() < 0.15:
            return self._expression(depth - 1)
        if letter == "a" or draw.random() < 0.03:
            if draw.random() < 0.4:
                return self._variable()
            letter = draw.choice("nikpvbt" if depth else "nikbt")
        if letter in "pv":
            items = [self._value("a", max(depth - 1, 0)) for _ in range(draw.randint(1, 3))]
            return primitive("list" if letter == "p" else "vector", *items)
        if letter == "b":
            size = draw.choice([0, 1, 8, 60])
            return op("BYTES", size) + draw.randbytes(size)
        if letter == "t":
            return op("CONSTANT", draw.choice([lib.WX_TAG_SYMBOL, lib.WX_TAG_STRING]))
        if letter == "n" and draw.random() < 0.3:
            high = draw.choice([0, 0x7FF00000, 0xFFF80000, 0x43F00000, draw.getrandbits(32)])
            return op("NUMBER", lib.WX_OBJECT_FLOAT, 0, high)
        if letter != "k" and draw.random() < 0.3:
            kind = draw.choice([lib.WX_OBJECT_POSITIVE, lib.WX_OBJECT_NEGATIVE])
            return op("NUMBER", kind, *divmod(draw.choice(_WIDE), 2**32)[::-1])
        return small(draw.choice(draw.choice([_EDGES, _EDGES[:5], _FORMATS])))
