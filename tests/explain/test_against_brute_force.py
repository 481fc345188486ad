"""Holds "shortest" and "none exists" against a plain run of every sequence of inputs.

The programs keep samples in registers across a sleep, on the stack and in variables that are read
only now and then, which is where a wrong merging of states would show."""

import random

import pytest

import wringerx
from tests.effort import seeds
from tests.explain.boards import SAMPLERS, build, explain

VALUES, LENGTH, RESULTS = 4, 5, 32
# The handler saves and restores these, with whatever `main` keeps in them.
KEPT_BY_CALLS = {"msp430": range(5, 11), "avr": range(2, 18), "arm": (4, 5, 6, 8, 9, 10)}


def program(family, seed):
    rng = random.Random(seed)
    names = ["x", "a", "b", "c", "kept", "old[0]", "old[1]", "seen"]

    def term():
        left, right = rng.sample(names, 2)
        return f"(({left} {rng.choice('+^-|')} {right}) & {rng.choice([1, 3, 3, 7])})"

    def test():
        return f"{rng.choice(names[:4])} == {rng.randrange(VALUES)}"

    def statement():
        change = rng.choice(
            [
                f"{rng.choice('abc')} = {term()};",
                f"{rng.choice('abc')} = x;",
                f"kept = {rng.choice(names)};",
                "old[1] = old[0]; old[0] = x;",
                f"{rng.choice('abc')} = mix({rng.choice(names)}, {rng.choice(names)});",
                f"result = (result + {term()} + {term()}) & {RESULTS - 1};",
            ]
        )
        return f"if ({test()}) {{ {change} }}" if rng.random() < 0.5 else change

    body = [statement() for _ in range(7)]
    body.insert(rng.randrange(7), f"if ({test()}) result = {term()} + {term()} + {term()};")
    saved = ", ".join(f'"r{number}"' for number in KEPT_BY_CALLS[family])
    return f"""
    volatile uint8_t result, latest, seen;
    uint8_t kept, old[2];
    APART uint8_t mix(uint8_t p, uint8_t q) {{ volatile uint8_t r = p; return (r + r + q) & 3; }}
    APART void on_sample(unsigned value) {{
        __asm__ volatile("" ::: {saved});
        latest = value;
        if (value == {rng.randrange(VALUES)}) seen = mix(seen, 1);
    }}
    APART void step_done(void) {{ __asm__ volatile(""); }}
    {SAMPLERS[family].source}
    int main(void) {{
        uint8_t a = 0, b = 0, c = 0;
        start();
        for (;;) {{
            uint8_t x = sample();
            {" ".join(body)}
            step_done();
        }}
    }}
    """


def fewest_samples(elf, family):
    """For each result. Each boot takes one sequence, as the digits of its number."""
    text = f"""
    (define fewest (make-vector {RESULTS} 99))
    (define digits 0)
    (define taken 0)
    (define started #f)
    (define (next!)
      (let ((digit (modulo digits {VALUES})))
        (set! digits (quotient digits {VALUES}))
        (set! taken (+ taken 1))
        digit))
    (define (note! value) (vector-set! fewest value (min taken (vector-ref fewest value))))
    (on boot (set! digits (- (boots) 1)) (set! taken 0) (set! started #f))
    (on (call main) (set! started #t) (note! result))
    (on (write result) (when started (note! result)))
    {SAMPLERS[family].give}
    (on (call step_done)
      (when (= taken {LENGTH}) (if (= (boots) {VALUES**LENGTH}) (finish!) (power-fail!))))
    (on finish (output fewest))
    """
    (fewest,) = wringerx.load(elf=elf, text=text).outputs
    return {value: count for value, count in enumerate(fewest) if count <= LENGTH}


@pytest.mark.sparse
@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.parametrize("family", SAMPLERS)
def test_the_search_agrees_with_every_sequence(tmp_path, family, seed):
    sampler = SAMPLERS[family]
    elf = build(family, tmp_path, program(family, seed), "-O2" if seed % 3 else "-Os")
    fewest = fewest_samples(elf, family)
    choice, depth = f"{sampler.input}=0..{VALUES - 1}", LENGTH * sampler.events

    mapped = explain(elf, what_if=choice, show="result", depth=depth)
    states = [state["values"] for state in mapped["machine"]["states"]]
    assert {values["result"] for values in states if values} == set(fewest)

    hardest = sorted(fewest, key=fewest.get)[-2:]
    for value in (*hardest, min(set(range(RESULTS + 1)) - set(fewest))):
        found = explain(elf, how_to=f"(= result {value})", input=choice, depth=depth)
        assert found["complete"]
        assert found["length"] == (fewest[value] * sampler.events if value in fewest else None)
        if value not in fewest:
            assert found["verdict"] == "exhausted" or found["covered"] == depth


@pytest.mark.sparse
@pytest.mark.parametrize("place", ["", "static volatile"])
@pytest.mark.parametrize("family", SAMPLERS)
def test_a_sample_that_is_first_read_much_later_is_not_merged_away(tmp_path, family, place):
    """By then the search has long been merging the states that differ in it."""
    sampler = SAMPLERS[family]
    source = f"""
    volatile uint8_t latest, result;
    APART void on_sample(unsigned value) {{ latest = value; }}
    {sampler.source}
    int main(void) {{
        start();
        {place} uint8_t first;
        first = sample();
        for (volatile uint16_t count = 0; count < 700; count++) sample();
        __asm__ volatile("" : "+r"(first));
        result = first;
        for (;;) sample();
    }}"""
    choice = f"{sampler.input}=0..2"
    found = explain(build(family, tmp_path, source), how_to="result is 2", input=choice, depth=2000)
    assert [event["value"] for event in found["events"] if event["value"]] == [2]
    assert (found["length"], found["shortest"]) == (701 * sampler.events, True)
