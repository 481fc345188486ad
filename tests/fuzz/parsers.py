"""Each parser that is fuzzed from Python, with the count of attempts in its quick test."""

from tests.fuzz import stored_files, wires, written_files

QUICK_ATTEMPTS = {
    written_files.scripts: 15,
    written_files.accept_files: 10,
    written_files.images: 10,
    written_files.chip_files: 15,
    written_files.svd_files: 15,
    written_files.network_files: 20,
    written_files.campaign_files: 15,
    written_files.supplies: 20,
    written_files.csv_traces: 20,
    written_files.ekho_traces: 15,
    written_files.shepherd_traces: 15,
    stored_files.replays: 20,
    stored_files.network_replays: 15,
    stored_files.triage_logs: 30,
    stored_files.baselines: 30,
    stored_files.stores: 15,
    wires.gdb_requests: 6,
    wires.gdb_replies: 15,
    wires.probe_messages: 20,
    wires.serial_packets: 300,
}
PARSERS = {parser.__name__.replace("_", "-"): parser for parser in QUICK_ATTEMPTS}
