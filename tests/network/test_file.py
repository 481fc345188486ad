"""Network files, good and bad."""

from statistics import mean

import pytest

from tests.network.motes import SERIAL, link, nodes, outputs, run, shaped, write
from wringerx.errors import InputError
from wringerx.network.file import read_layout
from wringerx.network.layout import Quality
from wringerx.network.links import parts_of
from wringerx.session.settings import Settings

TWO = SERIAL + nodes([1, 2])


def layout_of(folder, text, **settings):
    return read_layout(Settings(network=write(folder, text), **settings))


def test_shapes(tmp_path):
    def pairs(shape, more=""):
        links = layout_of(tmp_path, SERIAL + nodes("1..5") + shaped(shape, more)).links
        assert set(links) == {(b, a) for a, b in links}
        return {pair for pair in links if pair[0] < pair[1]}

    assert pairs("line") == {(1, 2), (2, 3), (3, 4), (4, 5)}
    assert pairs("line", "nodes = [5, 1, 3]") == {(1, 5), (1, 3)}
    assert pairs("grid") == {(1, 2), (2, 3), (4, 5), (1, 4), (2, 5)}
    assert pairs("grid", "columns = 2") == {(1, 2), (3, 4), (1, 3), (2, 4), (3, 5)}
    assert len(pairs("full")) == 10


def test_a_random_network_is_whole_and_follows_the_seed(tmp_path):
    file = SERIAL + nodes("1..150") + shaped("random", "degree = 8")
    layouts = [layout_of(tmp_path, file, seed=seed) for seed in (1, 1, 2, 3)]
    assert layouts[0].links == layouts[1].links != layouts[2].links
    assert all(len(parts_of(layout)) == 1 for layout in layouts)
    assert 6.5 < mean(len(layout.links) / 150 for layout in layouts) < 8.5


def test_a_later_entry_changes_only_what_it_names(tmp_path):
    links = (
        shaped("Line", 'loss = "0.5"')
        + link(1, 2, 'after = "1s"\nrssi = -90')
        + link(1, 2, 'delay = "1ms"')
    )
    found = layout_of(tmp_path, TWO + links).links
    assert found[1, 2] == (Quality(0, 0.5, 10**6), Quality(10**9, 0.5, 10**6, -90))
    assert found[2, 1] == (Quality(0, 0.5),)


def test_a_flag_wins_over_the_top_of_the_file_but_not_over_a_node(tmp_path):
    file = (
        "fail_every = 900000" + SERIAL + nodes(1) + nodes(2, "fail-every = 300000") + shaped("line")
    )
    result = run(tmp_path, file, "(on finish (output (boots)))", fail_every=400000, time_limit=1)
    assert outputs(result) == {1: [3], 2: [4]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no nodes"),
        ("[[nodes]\n", "is not valid TOML"),
        ("[nodes]\nid = 1", "`nodes` must be an array of tables"),
        (nodes(1), r"`nodes\[1\].firmware` is missing"),
        (TWO + nodes("2..4"), r"`nodes\[2\].id` repeats the id 2, which `nodes\[1\]` has"),
        (SERIAL + nodes([1, 1]), "repeats the id 1"),
        (SERIAL + "[[nodes]]", "id` is missing"),
        (SERIAL + nodes(65535), "is no node's id"),
        (SERIAL + nodes(True), "is no node's id"),
        (SERIAL + nodes("5..2"), "is no node's id"),
        (SERIAL + nodes("0..60000"), "limit of 4,096 nodes"),
        (SERIAL + nodes("0..999") + shaped("full"), "limit of 200,000 links"),
        (SERIAL + nodes(1, 'firmwar = "a"'), "did you mean `firmware`"),
        (SERIAL + nodes(1, 'firmware = "absent.elf"'), "node 1: cannot read"),
        (SERIAL + nodes(1, 'chip = "z80"'), "node 1: .*z80"),
        (SERIAL + nodes(1, 'supply = "lots"'), r"supply` is wrong"),
        (SERIAL + nodes(1, 'outages = "2s"'), "is not a period"),
        (SERIAL + nodes(1, 'outages = ["2s..1s"]'), "ends before it starts"),
        (SERIAL + nodes(1, 'start = "1s.."'), "needs an end"),
        (SERIAL + nodes(1, "variables.count = 1"), "holds no first value of `count`"),
        (SERIAL + nodes(1, "variables.node_id = 70000"), "does not fit `node_id`"),
        (SERIAL + nodes(1, "variables.nodeid = 1"), "`variables`: .*nodeid"),
        (SERIAL + nodes(1, 'variables.node_id = "me"'), "must be an integer"),
        (SERIAL + nodes(1, 'flips = [{at="1s", place="count", bit=16}]'), "has no bit 16"),
        (SERIAL + nodes(1, 'radio.uart = "UART9"'), "no serial port `UART9`"),
        (SERIAL + nodes(1, 'radio = {uart = "UCA0", send = "f"}'), "does not go with `send`"),
        (SERIAL + nodes(1, 'radio.send = "radio_sent"'), "did you mean `radio_send`"),
        (SERIAL + nodes(1, 'radio.send = "radio_send(buffer, length)"'), "has 3 parameters"),
        (SERIAL + nodes(1, 'radio.send = "radio_send(to, buffer, length)"'), "unknown argument"),
        (SERIAL + nodes(1, 'radio.send = "radio_send(_, buffer, _)"'), "has no `length`"),
        (TWO + link(1, 7), r"`links\[1\].to` names the unknown node 7"),
        (TWO + link(1, 1), "is node 1, as `from` is"),
        (TWO + link(1, 2) + link(2, 1, "both = true"), "repeats the link from 1 to 2"),
        (TWO + link(1, 2, "loss = 10"), "not a share from 0 to 1"),
        (TWO + link(1, 2, "loss = nan"), "not a share from 0 to 1"),
        (TWO + link(1, 2, "delay = 5"), "has no unit"),
        (TWO + link(1, 2, 'delay = "-1ms"'), "is not from 0"),
        (TWO + link(1, 2, "rssi = 70"), "from -128 to 0"),
        (TWO + shaped("ring"), "unknown shape"),
        (TWO + shaped("line", "columns = 2"), "is not a known key"),
        ("duration = 0" + TWO, "must be more than 0"),
    ],
)
def test_bad_files(tmp_path, text, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        run(tmp_path, text)


def test_a_time_limit_past_the_longest_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="100 days"):
        run(tmp_path, SERIAL + nodes(1), time_limit=101 * 86_400)
