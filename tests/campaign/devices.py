"""A small campaign for real targets, and the simulator's verdicts to hold a device's against."""

from tests.campaign.projects import Project
from tests.search.hunts import build

SOURCE = """
volatile uint8_t table[4] = {3, 1, 4, 1}, count = 2, spare, sum;
KEPT uint8_t next(uint8_t x) { volatile uint8_t local = x; return (local + 3) & 7; }
int main(void) {
    for (uint8_t outer = 0; outer < 3; outer++) {
        for (volatile uint8_t inner = 0; inner < 4; inner++)
            sum += table[inner & 3];
        count = next(count);
    }
    done();
}
"""
CHECKS = """
(on (call next) (check "count is small" (< count 8) count))
(on finish (output sum count))
"""
ROWS = (
    "SELECT table_name, place, address, bit, last_moment, outcome, detector FROM results "
    "ORDER BY 1, 2, 3, 4, 5"
)


def table(model="bit-flip", samples=12, **keys):
    lines = [
        f"{key} = {value!r}" for key, value in {"model": model, "samples": samples, **keys}.items()
    ]
    return "\n".join(["[[faults]]", *lines, ""])


VARIABLES = ["table", "count", "spare", "sum"]
FLIPS = table(variables=VARIABLES)


def project(folder, family, *tables, source=SOURCE, checks=CHECKS, top="", has_nv=True):
    settings = build(folder, family, source, "-O1")
    (folder / "checks.scm").write_text(checks)
    top += f"firmware = '{settings['elf']}'\nscripts = 'checks.scm'\nuntil = 'done'\n"
    top += f"nv = {list(settings.get('nv', ()))}\n" * has_nv
    made = Project(folder)
    made.write(top + "".join(tables))
    return made


def simulated_rows(project):
    """As a device would give them."""
    code, report = project.run("--target", "sim", "--db", project.folder / "sim.db")
    assert code == 0, report
    rows = project.sql(ROWS, "sim.db")
    return [(*r[:5], "not-manifested" if r[5] == "diverged" else r[5], r[6]) for r in rows]
