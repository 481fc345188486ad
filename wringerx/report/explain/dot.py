"""A machine in Graphviz's language."""

import html
import textwrap
from collections.abc import Iterable, Iterator

from wringerx.explaining.machine import RESET, Machine
from wringerx.report.explain.wording import label_texts
from wringerx.report.terminal import one_line

_WIDTH = 48  # characters


def _lines(texts: Iterable[str]) -> str:
    lines = (line for text in texts for line in textwrap.wrap(one_line(text), _WIDTH))
    return "<br/>".join(html.escape(line).replace("\\", "\\\\") for line in lines)


def dot_text(machine: Machine, title: str) -> str:
    def statements() -> Iterator[str]:
        numbers = machine.numbers
        yield f"label=<{_lines([title])}>"
        yield "labelloc=t"
        yield "node [shape=box, style=rounded]"
        for state, number in numbers.items():
            style = ', style="rounded,dashed"' * (state == RESET) + ", peripheries=2" * (
                state == machine.final
            )
            yield f"s{number} [label=<{_lines(state.lines)}>{style}]"
        for state, number in numbers.items():
            for target, label, steps in machine.edges_from(state):
                texts = zip(label_texts(label, steps), ("firebrick", "royalblue"), strict=True)
                text = "<br/>".join(
                    f'<font color="{colour}">{_lines([t])}</font>' for t, colour in texts if t
                )
                yield f"s{number} -> s{numbers[target]}" + f" [label=<{text}>]" * bool(text)

    return "digraph explanation {\n" + "".join(f"  {line};\n" for line in statements()) + "}\n"
