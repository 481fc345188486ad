"""Whatever module is loaded, the probe refuses it or runs it, and is as good as new afterwards.

Overruns show best under `make sanitize`.
"""

import random
from collections import Counter

import pytest

from tests.effort import seeds
from tests.probe.random_modules import mutated, random_module
from tests.probe.rig import FUNCTIONS, Rig, outputs, problems
from wringerx.native import lib
from wringerx.probe import RefusedError

ROUNDS = seeds()
MODULES_IN_ROUND = 400

SCRIPTS = [
    """(define seen '())
       (on (change total) (set! seen (list (old) (new) (* 1.5 level))) (log seen))
       (on (nth 3 (return second)) (flip! total 20) (power-fail!))
       (invariant "bounded" (< (ref table (modulo level 8)) 60000))""",
    """(import (wringerx intermittent))
       (define-event checkpoint (call third))
       (define-event restore (return first))
       (restores-match table)
       (makes-progress level (within 300))""",
    """(define (sum . numbers) (apply + numbers))
       (on (any (call first) (call second) (call third) (call fourth) (every 170))
         (let loop ((i 0) (all '()))
           (if (< i 5) (loop (+ i 1) (cons (sum i level) all)) (output (list->vector all)))))
       (on (change (ref table (modulo level 8))) (poke! level 3))""",
]
# It keeps data in the heap all through a round, to show damage to what is not a module's own.
WITNESS = "(define kept (list 1 (vector 2.5 (bytevector 3)) (expt 2 40))) (on boot (output kept))"
WITNESS_SLOT = 1


def try_out(rig, image):
    """What became of the module: a refusal's number or "loaded", and then its problems."""
    try:
        rig.probe.load(0, image)
    except RefusedError as error:
        return [error.refusal, *problems(rig.drain())]
    fate = ["loaded"]
    for hangs in (lib.WX_HANGS_IGNORED, lib.WX_HANGS_REPORTED, lib.WX_HANGS_DESPITE_SCRIPT):
        fate += problems(rig.run(400, hangs).events)
    rig.probe.tally()
    rig.probe.fingerprints()
    rig.probe.unload(0)
    return fate


def fuzz(code, seed, make_image):
    draw, fates = random.Random(seed), Counter()
    for _ in range(MODULES_IN_ROUND // 4):  # a new device now and then, since modules wreck it
        arena = draw.choice([6 << 10, 16 << 10])
        rig = Rig(code, arena, steps=300, like_hardware=draw.random() < 0.3)
        rig.load(WITNESS, WITNESS_SLOT)
        for _ in range(4):
            fates.update(try_out(rig, make_image(draw, rig)))
        rig.load("(power-fail!)", slot=2)
        heard = rig.run(10)
        # A module may have ended the run for good, or left a request that stops it at once.
        if heard.stop.reason == lib.WX_STOPPED_LIMIT:
            assert outputs(heard.events, WITNESS_SLOT)[-1] == [1, [2.5, [3]], 2**40]
            fates["witnessed"] += 1
    return fates


@pytest.mark.parametrize("seed", ROUNDS)
def test_mutated_images_are_refused_or_harmless(code, seed):
    images = {}

    def make_image(draw, rig):
        key = draw.choice(SCRIPTS), rig.probe.capabilities
        if key not in images:
            images[key] = rig.image(key[0])
        return mutated(draw, images[key])

    fates = fuzz(code, seed, make_image)
    assert min(fates["loaded"], fates[lib.WX_REFUSAL_BAD_MODULE], fates["witnessed"]) > 30


@pytest.mark.parametrize("seed", ROUNDS)
def test_random_modules_are_refused_or_harmless(code, seed):
    starts = [code.firmware.lookup(name).address for name in FUNCTIONS]
    addresses = [*starts, *(start + code.instruction(start).size for start in starts)]
    fates = fuzz(code, seed, lambda draw, _: random_module(draw, addresses))
    assert not fates[lib.WX_REFUSAL_BAD_MODULE]
    assert min(fates["loaded"], fates["witnessed"]) > 30
    assert {"TYPE", "RANGE", "ARGUMENT_COUNT"} <= set(fates)
