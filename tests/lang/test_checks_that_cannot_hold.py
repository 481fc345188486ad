"""A check that is skipped, or whose comparison is futile, is no silent pass."""

import pytest

from tests.scripts import error, run


def test_an_accepted_bad_value_leaves_the_run_incomplete(tmp_path):
    script = """(on (call main) (check "x" (zero? (at (- (boots) 1) 'u8))))"""
    (violation,) = run(script, until="app_done").violations
    (accept := tmp_path / "accept").write_text(violation.id)
    outcome = run(script, until="app_done", accept=accept)
    assert (outcome.exit_code(), outcome.has_blind_spot) == (0, True)


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("(equal? (at #x1c00 'f32) 0)", "is a float"),
        ("(equal? #u8(0 0) (at #x1c00 (array 'u8 2)))", "reads as a vector"),
        ("(equal? (at #x1c00 (array 'u8 2)) (list 0 0))", "reads as a vector"),
        ("(equal? (snapshot state) (snapshot valid_slot))", "snapshots of different places"),
        ("(equal? (snapshot state) (snapshot state))", None),
        ("(or (equal? (at #x1c00 'f32) 0.0) (equal? (range #x1c00 #x1c02) #u8(0 0)) #t)", None),
    ],
)
def test_a_comparison_of_two_kinds_is_refused(test, message):
    script = f'(on finish (check "x" {test}))'
    if message:
        assert message in error(script, until="app_done")
    else:
        assert run(script, until="app_done").exit_code() == 0
