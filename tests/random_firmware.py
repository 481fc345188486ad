"""Seeded C programs that store to their variables in every way, and end at `done`."""

PRELUDE = """
#include <stdint.h>
#include <string.h>
struct record { uint8_t tag; uint32_t wide; uint16_t items[4]; };
uint16_t table[8], g0, g1 = 7;
volatile uint16_t g2, entropy = 1;
NV uint16_t g3;
struct record r0, r1;
NV struct record r2;
uint16_t *volatile stray = &g0;
__attribute__((noinline)) static uint16_t draw(void) { return (entropy = entropy * 75 + 74) >> 5; }
__attribute__((noinline)) static void put(uint16_t *to, uint16_t value) { *to = value; }
__attribute__((noinline)) void done(void) { for (;;) NV_BARRIER(); }
"""


def random_program(chance, computed_goto, rounds=8):
    """C that stores in every way we know of, out of bounds too, but spares its own control flow."""

    def place():
        record = f"r{chance.randrange(3)}"
        return chance.choice(
            [
                f"g{chance.randrange(4)}",
                f"table[{chance.randrange(8)}]",
                "table[draw() % 8]",
                "local[draw() % 4]",
                f"{record}.tag",
                f"{record}.wide",
                f"{record}.items[draw() % 4]",
                "*stray",
                "*argument",
                "((volatile uint16_t *)&g0)[out_of_bounds]",
            ]
        )

    def word():
        return chance.choice(["&g0", "&g1", "&g3", "&table[draw() % 8]", "&r2.items[1]"])

    def statement(index, depth):
        def inner():
            return statement(index, depth - 1)

        forms = [
            lambda: f"{place()} = {place()} + draw();",
            lambda: f"{place()} ^= {chance.randrange(99)};",
            lambda: f"stray = {word()};",
            lambda: f"put({chance.choice([word(), '&local[2]'])}, draw());",
            lambda: "r{} = r{};".format(*chance.sample(range(3), 2)),
            lambda: "memset(table, draw(), draw() % sizeof table);",
            lambda: f"for (uint16_t *p = table; p < table + 8; p++) *p += {place()};",
        ]
        if index:
            forms += [
                lambda: f"f{chance.randrange(index)}({word()});",
                lambda: f"(draw() & 1 ? f0 : f{index - 1})(local);",
            ]
        if depth and chance.random() < 0.6:
            forms = [
                lambda: f"if (draw() & 1) {{ {inner()} }} else {{ {inner()} }}",
                lambda: f"for (int i = draw() % 3; i; i--) {{ {inner()} }}",
                lambda: "switch (draw() % 8) {{ {} }}".format(
                    " ".join(
                        f"case {n}: {statement(index, 0)} {chance.choice(['break;', 'break;', ''])}"
                        for n in range(chance.randint(5, 8))
                    )
                ),
            ]
        return chance.choice(forms)()

    functions = []
    for index in range(4):
        body = " ".join(statement(index, 2) for _ in range(3))
        if computed_goto and index == 1:
            body += f"""
            static void *volatile labels[] = {{&&left, &&right}};
            goto *labels[draw() & 1];
            left: {statement(index, 1)}
            right: {statement(index, 1)}"""
        functions.append(
            f"void f{index}(uint16_t *argument) {{ uint16_t local[4] = {{1}};"
            f" volatile int out_of_bounds = &g3 - &g0; {body} put(&g1, local[draw() % 4]); }}"
        )
    calls = " ".join(f"f{index}(&g{index % 2});" for index in range(4))
    main = f"int main(void) {{ for (int i = 0; i < {rounds}; i++) {{ {calls} }} done(); }}"
    return "\n".join([PRELUDE, *functions, main])
