"""Small changes to valid samples. Most keep the structure, so as to get past the first checks."""

import json
import math
import re
from copy import deepcopy

_NUMBERS = [0, 1, -1, 2, 7, 255, 256, 65535, 65536, 2**31, 2**32 - 1, 2**32, 2**63, 2**64, 10**400]
_FLOATS = [0.0, -0.0, 0.5, -2.5, 1e-320, 1e-12, 1e12, 1.7e308, math.inf, -math.inf, math.nan]
# Python takes some of these for digits, and refuses to convert the longest.
_NUMERALS = [
    *map(str, _NUMBERS + _FLOATS),
    "9" * 5000,
    "0x",
    "1e999",
    "1e99999999",
    "²",
    "٣",
    "1_0",
]
_TEXTS = [
    "",
    " ",
    ".",
    "..",
    "\0",
    "a\0b",
    "\n",
    "x" * 5000,
    "é",
    "😀",
    "%s{0}",
    "(",
    "[",
    "*",
    "~no",
]
_MARKS = [*",;:.=-+\"'#%<>/\\&[](){}$ \t\n", "..", "\r\n"]
_TOKEN = re.compile(r"(0x[0-9a-fA-F]+|\d+(?:\.\d+)?)|[^\W\d]\w*|\s+|.", re.S)


def _repeated(draw):
    return range(draw.choice((1, 1, 1, 2, 4)))


def mutated_bytes(draw, data, keeps_size=False):
    data = bytearray(data)
    for _ in _repeated(draw):
        at = draw.randrange(len(data) or 1)
        old = data[at : at + draw.choice((1, 1, 1, 2, 4, 8))]
        flipped = bytes(byte ^ 1 << draw.randrange(8) for byte in old)
        choices = [flipped, flipped, draw.randbytes(len(old)), bytes(len(old)), b"\xff" * len(old)]
        choices += [] if keeps_size else [b"", old * 2, b"\xff" * 9 + old]
        data[at : at + len(old)] = draw.choice(choices)
    is_cut = not keeps_size and draw.random() < 0.05
    return bytes(data[: draw.randrange(len(data) + 1)] if is_cut else data)


def mutated_text(draw, text):
    for _ in _repeated(draw):
        tokens = list(_TOKEN.finditer(text)) or [re.match("()", "")]
        numerals = [token for token in tokens if token[1]]
        if numerals and draw.random() < 0.5:
            token, new = draw.choice(numerals), draw.choice(_NUMERALS)
        else:
            token, stray = draw.choice(tokens), draw.choice(draw.choice((_MARKS, _TEXTS)))
            new = draw.choice(("", token[0] * 2, draw.choice(tokens)[0], stray, token[0] + stray))
        text = text[: token.start()] + new + text[token.end() :]
    return text


def _slots(tree, outer=()):
    """Each container with each of its keys, and the keys that lead to it."""
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key, outer
        if isinstance(tree[key], dict | list):
            yield from _slots(tree[key], (*outer, key))


def mutated_tree(draw, tree, strays=()):
    """Of dicts and lists. No key is made up, so a sample decides which files can be named."""
    tree = deepcopy(tree)
    for _ in _repeated(draw):
        if not (slots := list(_slots(tree))):
            break
        # By place first, or the largest table would get nearly all changes.
        place = draw.choice(list(dict.fromkeys(outer for *_, outer in slots)))
        holder, key, _ = draw.choice([slot for slot in slots if slot[2] == place])
        donor, other_key, _ = draw.choice(slots)
        old, other, action = holder[key], deepcopy(donor[other_key]), draw.randrange(10)
        if action == 0:
            del holder[key]
        elif action == 1 and isinstance(holder, dict):
            renamed = draw.choice((str(other_key), mutated_text(draw, str(key))))
            holder[renamed] = draw.choice((old, other))
        elif action == 1:
            holder.insert(key, deepcopy(old))
        elif action == 2:
            holder[key] = draw.choice((other, deepcopy(draw.choice(list(_siblings(holder))))))
        elif action in (3, 4):
            odd = [True, [], {}, [old], [[]], {"a": old}, *strays]
            holder[key] = draw.choice(draw.choice((odd, odd, _NUMBERS, _FLOATS, _TEXTS)))
        else:
            holder[key] = _nearly(draw, old)
    return tree


def _siblings(holder):
    return holder.values() if isinstance(holder, dict) else holder


def _nearly(draw, old):
    if isinstance(old, bool):
        return not old
    if isinstance(old, int):
        return draw.choice(
            (old + 1, old - 1, old * 2, draw.choice(_NUMBERS), draw.choice(_NUMBERS))
        )
    if isinstance(old, str):
        return mutated_text(draw, old)
    return type(old)() if isinstance(old, dict | list) else draw.choice(_FLOATS)


def as_toml(table):
    return "\n".join(_pairs(table))


def _pairs(table):
    return (f"{_toml(key)} = {_toml(value)}" for key, value in table.items())


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(_pairs(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


_SCHEME_TOKEN = re.compile(r"""[^\s()'`,]+|\S""")
_SCHEME_STRAYS = [
    *"()[]'`,.\"|\\#;_\n",
    *(",@", "#(", "#u8(", "#;", "#|", "|#", "...", "()", "=>", "else", "#e", "#x", "1e"),
    *("a.b", "a[0]", "define", "lambda", "let", "begin", "set!", "quote", "unquote", "import"),
    *("syntax-rules", '"a\\x0;b"', "|a\\x0;|", '"\\xd800;"', '""'),
]


def _forms(script):
    """Where each list and each other token starts and ends."""
    found, opened = [], []
    for token in _SCHEME_TOKEN.finditer(script):
        if token[0] == "(":
            opened.append(token.start())
        else:
            start = opened.pop() if token[0] == ")" and opened else token.start()
            found.append((start, token.end()))
    return found or [(0, 0)]


def mutated_scheme(draw, script, donors):
    for _ in _repeated(draw):
        start, end = draw.choice(_forms(script))
        old, stray = script[start:end], draw.choice(_SCHEME_STRAYS)
        donor = draw.choice((script, draw.choice(donors)))
        other = donor[slice(*draw.choice(_forms(donor)))]
        choices = ["", other, other, f"{old} {other}", f"({old})", f". {old}", old[1:-1]]
        choices += [stray, stray + old, draw.choice(_NUMERALS), mutated_text(draw, old)]
        script = script[:start] + draw.choice(choices) + script[end:]
    return script
