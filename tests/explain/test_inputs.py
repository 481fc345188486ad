"""Each kind of input, and what the search says of those that it does not vary."""

import pytest

import wringerx
from tests.explain.boards import AVR_SLEEP, MSP430_SLEEP, SAMPLERS, build, explain, texts

OPEN = "volatile uint8_t open;\n"
PASSWORD = """
static void take(uint8_t byte) {
    static uint8_t line[4], length;
    if (byte != '\\r') { line[length] = byte; length = (length + 1) & 3; return; }
    if (length == 1 && line[0] == 'k') open = 1;
    length = 0;
}
"""
MATCHER = """
static void take(uint8_t byte) {
    static uint8_t matched;
    matched = byte == (matched == 0 ? 'k' : matched == 1 ? 'e' : 'y') ? matched + 1 : 0;
    if (matched == 3) open = 1, matched = 0;
}
"""
MSP430_UART = "W(0x5c0) = 0x81; W(0x5c6) = 8; W(0x5c0) = 0x80;"
RECEIVERS = {
    "msp430 by interrupt": f"""
        __attribute__((interrupt(49))) void received(void) {{ take(B(0x5cc)); }}
        int main(void) {{ {MSP430_UART} W(0x5da) = 1; for (;;) {MSP430_SLEEP}; }}""",
    "msp430 by polling": f"""
        int main(void) {{ {MSP430_UART} for (;;) if (W(0x5dc) & 1) take(B(0x5cc)); }}""",
    "avr by interrupt": """
        __attribute__((signal)) void received(void) __asm__("__vector_18");
        void received(void) { take(B(0x2c)); }
        int main(void) { B(0x2a) = 0x90; __asm__ volatile("sei"); for (;;); }""",
    "avr by polling": """
        int main(void) { B(0x2a) = 0x10; for (;;) if (B(0x2b) & 0x80) take(B(0x2c)); }""",
}


def how_to_open(elf, **settings):
    return explain(elf, how_to="open is 1", **settings)


def assert_replays(elf, folder, **settings):
    found = how_to_open(elf, save=folder / "answer.json", **settings)
    (violation,) = wringerx.replay(folder / "answer.json").violations
    assert violation.name == "reached open is 1"
    assert texts(wringerx.explain(folder / "answer.json").json) == texts(found)
    assert found["shortest"]
    return found


@pytest.mark.parametrize("receiver", RECEIVERS)
def test_a_password_is_found_on_a_uart(tmp_path, receiver):
    elf = build(receiver.split()[0], tmp_path, OPEN + MATCHER + RECEIVERS[receiver])
    found = assert_replays(elf, tmp_path)
    assert bytes(event["value"] for event in found["events"]) == b"key"
    port = found["events"][0]["name"]
    assert how_to_open(elf, input=f"{port}='a'..'x'")["verdict"] == "exhausted"
    silent = how_to_open(elf, input=f"{port}=never")
    assert silent["verdict"] == "exhausted"
    assert f"nothing comes from {port}" in silent["assumptions"]


def test_a_byte_that_is_read_only_later_is_not_merged_away(tmp_path):
    elf = build("avr", tmp_path, OPEN + PASSWORD + RECEIVERS["avr by interrupt"])
    assert bytes(event["value"] for event in how_to_open(elf)["events"]) == b"k\r"


BUTTONS = {
    "msp430": f"""
        __attribute__((interrupt(40))) void pressed(void) {{
            B(0x21c) = 0;
            if (!(B(0x200) & 0x20) && ++presses == 2) open = 1;
            presses &= 3;
        }}
        int main(void) {{
            W(0x130) = 0; B(0x202) = B(0x206) = B(0x218) = 0x22; B(0x21c) = 0; B(0x21a) = 2;
            for (;;) {MSP430_SLEEP};
        }}""",
    "avr": f"""
        __attribute__((signal)) void pressed(void) __asm__("__vector_1");
        void pressed(void) {{ if (!(B(0x36) & 0x20) && ++presses == 2) open = 1; presses &= 3; }}
        int main(void) {{
            B(0x32) = 1; B(0x38) = 0x20; B(0x6a) = 2; B(0x58) = 1; B(0x59) = 1; B(0x55) = 0x20;
            for (;;) {AVR_SLEEP};
        }}""",
}


@pytest.mark.parametrize(
    ("family", "button", "switch"), [("msp430", "P1.1", "P1.5"), ("avr", "PD0", "PB5")]
)
def test_pins_have_edges_and_levels(tmp_path, family, button, switch):
    elf = build(family, tmp_path, OPEN + "uint8_t presses;" + BUTTONS[family])
    press = [f"{button} falls", f"{switch} reads 0"]
    found = texts(assert_replays(elf, tmp_path))
    assert sorted(found) == sorted([*press, f"{button} rises", *press])
    assert assert_replays(elf, tmp_path, input=f"{switch}=0")["length"] == 3
    assert how_to_open(elf, input=f"{switch}=1")["verdict"] == "exhausted"


def test_a_polled_flag_of_a_port_is_not_taken_for_none(tmp_path):
    source = "int main(void) { W(0x130) = 0; while (!(B(0x21c) & 4)); open = 1; for (;;); }"
    elf = build("msp430", tmp_path, OPEN + source)
    unsure = how_to_open(elf)
    assert (unsure["verdict"], unsure["bound"], unsure["complete"]) == (
        "bounded",
        "unvaried",
        False,
    )
    assert [one["name"] for one in unsure["unvaried"]] == ["P1IFG"]
    assert texts(how_to_open(elf, input="P1.2=edges")) == ["P1.2 rises"]
    for other_pin in ("P1.0=edges", "P1.0=1"):
        assert how_to_open(elf, input=other_pin)["bound"] == "unvaried"
    assert how_to_open(elf, input="P1.2=0")["verdict"] == "exhausted"


def test_all_levels_of_a_port_are_tried_when_it_is_read_whole(tmp_path):
    source = "int main(void) { W(0x130) = 0; for (;;) if (B(0x201) == 0x41) open = 1; }"
    found = assert_replays(build("msp430", tmp_path, OPEN + source), tmp_path)
    assert texts(found) == ["P2.0 reads 1 and P2.6 reads 1"]


def test_a_window_comparator_is_not_left_to_coast(tmp_path):
    source = f"""
    __attribute__((interrupt(47))) void above(void) {{ open = W(0x860) == 0xffe; W(0x810) = 0; }}
    __attribute__((interrupt(46))) void tick(void) {{ W(0x810) = 0; W(0x816) = 8; W(0x340) = 0; }}
    int main(void) {{
        W(0x800) = 0xa90; W(0x802) = 0x2e4; W(0x820) = 0x4000; W(0x80a) = 0xf00; W(0x800) |= 3;
        W(0x352) = 3000; W(0x342) = 0x10; W(0x340) = 0x210;
        for (;;) {MSP430_SLEEP};
    }}"""
    found = assert_replays(build("msp430", tmp_path, OPEN + source), tmp_path)
    assert texts(found)[-2:] == ["tick TIMER0_A0", "A0 = 0xffe"]


def test_power_failures_are_events(tmp_path):
    source = """
    NV volatile uint8_t begun = 0, ended = 0;
    int main(void) {
        if (begun == 2 && ended == 0) open = 1;
        begun = (begun + 1) & 3;
        ended = 1;
        for (;;);
    }"""
    elf = build("msp430", tmp_path, OPEN + source)
    assert texts(assert_replays(elf, tmp_path)) == ["power fails in main"] * 2
    for limit in ("power=1", "power=never"):
        assert how_to_open(elf, input=limit)["verdict"] == "exhausted"


def test_a_failure_comes_wherever_a_scripts_values_have_changed(tmp_path):
    source = """APART void enter(void) { __asm__(""); } APART void leave(void) { __asm__(""); }
    int main(void) { enter(); leave(); for (;;); }"""
    text = """(define inside #f)
              (on (call enter) (set! inside #t))
              (on (call leave) (set! inside #f))"""
    found = explain(build("msp430", tmp_path, source), text=text, how_to="(given boot inside)")
    assert texts(found) == ["power fails in enter"]


# A register with no model, or a port's flags.
UNMODELLED = {"arm": "L(0x40000010)", "avr": "B(0x70)", "msp430": "B(0x21c)"}
UPDATES = "R |= 1; set(); R = R & ~6 | 2; for (volatile int i = 0; i < 3; i++) R ^= 8; take(0);"
USES = {
    "an echo": "uint8_t s = R; R = s; if (s == 'k') open = 1;",
    "cleared, then tested": "uint8_t s = R; R = 0; if (s & 4) open = 1;",
    "changed, then tested": "uint8_t s = R & 6; R = s; if (s) open = 1;",
    "kept": "uint8_t s = R; kept = s; R = s | 2; open = kept;",
    "passed on": "uint8_t s = R; R = 0; take(s); kept = 0;",
    "returned": "open = swap();",
}


def with_register(family, folder, body, *flags):
    source = f"""#define R {UNMODELLED[family]}
    volatile uint8_t kept;
    APART void set(void) {{ R |= 16; }}
    APART void take(uint8_t s) {{ open = s; }}
    APART uint8_t swap(void) {{ uint8_t s = R; R = 0; return s; }}
    int main(void) {{ {body} for (;;); }}"""
    return how_to_open(build(family, folder, OPEN + source, *flags))


@pytest.mark.parametrize("level", ["-O0", "-Os"])
@pytest.mark.parametrize("family", UNMODELLED)
def test_a_register_that_is_only_updated_is_an_assumption(tmp_path, family, level):
    found = with_register(family, tmp_path, UPDATES, level)
    assert found["verdict"] == "exhausted"
    assert any("only to change some bits" in text for text in found["assumptions"])


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("family", UNMODELLED)
def test_a_register_that_is_stored_to_and_also_used_is_an_input(tmp_path, family, use):
    found = with_register(family, tmp_path, USES[use])
    assert (found["verdict"], found["bound"]) == ("bounded", "unvaried")


def test_an_nmi_is_named_until_it_is_ruled_out(tmp_path):
    source = "void NMI_Handler(void) { open = 1; } int main(void) { for (;;); }"
    elf = build("arm", tmp_path, OPEN + source)
    assert [one["name"] for one in how_to_open(elf)["unvaried"]] == ["NMI"]
    assert how_to_open(elf, input="NMI=never")["verdict"] == "exhausted"


def test_a_watchdog_resets_it(tmp_path):
    source = "int main(void) { open = W(0x19e) == 0x16; W(0x15c) = 0x5a07; for (;;); }"
    found = how_to_open(build("msp430", tmp_path, OPEN + source))
    assert (texts(found), found["length"]) == (["the watchdog resets it"], 0)


def test_a_cortex_m_has_interrupts_and_registers_as_inputs(tmp_path):
    source = """
    void IRQ3_Handler(void) { if (L(0x40002004) == 0xa5c) open = 1; L(0x40003000) ^= 1; }
    int main(void) { L(0xe000e100) = 8; for (;;) __asm__ volatile("wfi"); }"""
    elf = build("arm", tmp_path, OPEN + source)
    unsure = wringerx.explain(elf=elf, how_to="open is 1")
    assert not unsure.ok
    assert [one["name"] for one in unsure.json["unvaried"]] == ["0x40002004"]
    assert "--input 0x40002004=LOW..HIGH" in unsure.report

    found = assert_replays(elf, tmp_path, input="0x40002004=0..4095")
    assert texts(found) == ["interrupt IRQ3", "0x40002004 reads 0xa5c"]
    assert how_to_open(elf, input="IRQ3=never")["verdict"] == "exhausted"
    states = explain(elf, what_if="0x40002004=7")["machine"]["states"]
    assert [state["values"] for state in states] == [None, {"0x40003000": 0}, {"0x40003000": 1}]


@pytest.mark.parametrize(
    ("source", "name", "how"),
    [
        ("W(0x4a0) = 0x10;", "RTCCTL0", "awaited"),
        ("W(0x8c0) = 0x80; W(0x8c2) = 0x400; open = W(0x8c2) & 1;", "CECTL1", "read"),
        (
            "W(0x640) = 0x981; W(0x640) = 0x980; W(0x64e) = 0; open = B(0x64c) == 7;",
            "UCB0RXBUF",
            "read",
        ),
    ],
)
def test_what_is_not_varied_makes_none_inconclusive(tmp_path, source, name, how):
    elf = build(
        "msp430", tmp_path, OPEN + f"int main(void) {{ {source} for (;;) {MSP430_SLEEP}; }}"
    )
    result = wringerx.explain(elf=elf, how_to="open is 1")
    assert not result.ok
    assert (name, how) in [(one["name"], one["how"]) for one in result.json["unvaried"]]


def test_a_byte_from_spi_can_be_made_an_input(tmp_path):
    source = """int main(void) {
        B(0x2d) = 0x50; B(0x2f) = 0;
        while (!(B(0x2e) & 0x80));
        open = B(0x2f) == 0x5a;
        for (;;);
    }"""
    elf = build("avr", tmp_path, OPEN + source)
    assert not how_to_open(elf)["complete"]
    assert texts(assert_replays(elf, tmp_path, input="SPDR=any")) == ["SPDR reads 0x5a"]


def test_a_scripts_own_input_is_left_to_it(tmp_path):
    source = f"""volatile uint8_t latest; void on_sample(unsigned value) {{ open = value == 9; }}
    {SAMPLERS["msp430"].source} int main(void) {{ start(); for (;;) sample(); }}"""
    elf = build("msp430", tmp_path, OPEN + source)
    found = how_to_open(elf, text="(set-adc! 0 8)")
    assert found["verdict"] == "exhausted"
    assert "inputs that the scripts or --uart-in give are as they give them" in found["assumptions"]
    assert how_to_open(elf, text="(set-adc! 0 9)")["length"] == 0


def test_a_capture_flag_is_an_input_in_the_set_up_of_a_reset(tmp_path):
    source = "int main(void) { while (!(B(0x56) & 0x20)); open = 1; for (;;); }"
    found = how_to_open(build("avr", tmp_path, OPEN + source))
    assert (found["bound"], [one["name"] for one in found["unvaried"]]) == ("unvaried", ["TIFR"])


def test_moments_at_which_the_clock_would_read_otherwise_are_told_apart(tmp_path):
    source = """
    volatile uint32_t spin, late;
    void IRQ0_Handler(void) { for (spin = 200; spin; spin--) {} }
    void IRQ1_Handler(void) {
        register uint32_t r0 __asm__("r0") = 0x10, r1 __asm__("r1") = 0;
        __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
        late = r0 > 0;
        *(volatile uint32_t *)0xe000e180 = 3;
    }
    int main(void) {
        *(volatile uint32_t *)0xe000e100 = 3;
        for (;;) __asm__ volatile("wfi");
    }"""
    found = explain(
        build("arm", tmp_path, source), how_to="(= late 1)", input="power=never", depth=200
    )
    assert found["verdict"] == "found"


# The reading is in memory alone for two sleeps, and then the CPU takes it with no load.
FETCHED = {
    "arm code": """
        volatile uint16_t code[2];
        APART void keep(void) { code[0] = 0x2000 | latest; code[1] = 0x4770; }
        #define use() (((int (*)(void))((unsigned)code | 1))() == 3)""",
    "arm code that is otherwise illegal": """
        volatile uint16_t code[2];
        APART void keep(void) { code[0] = latest == 3 ? 0xbf00 : 0xde00; code[1] = 0x4770; }
        #define use() (((void (*)(void))((unsigned)code | 1))(), 1)""",
    "msp430 code": """
        volatile uint16_t code[3];
        APART void keep(void) { code[0] = 0x403c; code[1] = latest; code[2] = 0x4130; }
        #define use() (((int (*)(void))code)() == 3)""",
    "msp430 reset vector": """
        APART void stay(void) { for (;;); }
        APART void keep(void) { W(0xfffe) = (uintptr_t)(latest == 3 ? unlock : stay); }
        #define use() (W(0x15c) = 0)""",
}
# No register or flag may keep the states apart.
CLEAR = {
    "arm": "movs r0, #0; movs r1, #0; movs r2, #0; movs r3, #0; cmp r0, r0",
    "msp430": "clr r12\\n clr r13\\n clr r14\\n clr r15\\n tst r12",
}


@pytest.mark.parametrize("case", FETCHED)
def test_an_input_that_is_only_fetched_is_not_merged_away(tmp_path, case):
    family = case.split()[0]
    sampler = SAMPLERS[family]
    source = f"""volatile uint8_t latest, is_kept;
    void on_sample(unsigned value) {{ latest = is_kept ? 0 : value; }}
    APART void unlock(void) {{ for (;;) open = 1; }}
    {sampler.source} {FETCHED[case]}
    int main(void) {{
        start(); sample(); keep(); is_kept = 1; __asm__ volatile("{CLEAR[family]}");
        sample(); sample();
        if (use()) unlock();
        for (;;);
    }}"""
    elf = build(family, tmp_path, OPEN + source)
    found = explain(elf, how_to="unlock is called", input=[f"{sampler.input}=0..7", "power=never"])
    assert found["verdict"] == "found"


ONCE_IN_A_BOOT = """volatile uint8_t busy;
APART void init(void) { busy = 1; busy = 0; }
int main(void) { init(); for (;;); }"""


@pytest.fixture(scope="module")
def once_in_a_boot(tmp_path_factory):
    return build("avr", tmp_path_factory.mktemp("once"), ONCE_IN_A_BOOT)


AGAIN = "(given (call init) (again?))"
TELLING = {
    "hits": {"how_to": "(given (call init) (= (hits) 2))"},
    "cycles": {"how_to": "(given (call init) (> (cycles) 1000))"},
    "random": {"how_to": "(given (call init) (= (random 8) 5))"},
    "a macro": {
        "how_to": "(any (second (call init)))",
        "text": "(define-syntax second (syntax-rules () ((_ t) (nth 2 t))))",
    },
    "a variable": {
        "how_to": AGAIN,
        "text": "(define n 0) (define (again?) (set! n (+ n 1)) (= n 2))",
    },
    "a pair": {
        "how_to": AGAIN,
        "text": "(define p (list #t)) (define (again?) (set-car! p (not (car p))) (car p))",
    },
    "since": {"how_to": "busy is 1", "since": "(given (call main) (= (hits) 2))"},
    "until": {"how_to": "busy is 1", "until": "(given (call main) (= (boots) 1))"},
    "what it wipes": {"how_to": "(given power-fail (= busy 1))"},
    "a pin": {
        "how_to": "(given boot (= PINB 1))",
        "text": "(on (write busy) (set-pin! 'PB0 busy))",
    },
}


@pytest.mark.parametrize("case", TELLING)
def test_failures_are_tried_where_a_script_can_tell(once_in_a_boot, case):
    found = explain(once_in_a_boot, **TELLING[case])
    assert found["verdict"] == "found"
    assert texts(found)[0].startswith("power fails")


@pytest.mark.parametrize("settings", [{}, {"since": "init"}, {"input": "time=1ms"}])
def test_no_failure_is_tried_where_nothing_can_tell(once_in_a_boot, settings):
    found = explain(once_in_a_boot, how_to="(given (call init) (= busy 2))", **settings)
    assert (found["verdict"], found["varied"]) == ("exhausted", [])


def test_the_cycle_of_a_failure_is_named_as_not_varied(once_in_a_boot):
    goal = "(given (call init) (> (cycles) 100000000))"
    unsure = explain(once_in_a_boot, how_to=goal, input="power=1")
    assert (unsure["verdict"], [one["name"] for one in unsure["unvaried"]]) == (
        "bounded",
        ["(cycles)"],
    )
    assert explain(once_in_a_boot, how_to=goal, input="power=never")["verdict"] == "exhausted"
