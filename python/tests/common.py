from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "scenarios/examples"

# A packet a millisecond into a link that sends one in two.
OVERLOAD = {
    "duration": "1s",
    "nodes": {"a": {"model": "host"}, "b": {"model": "host"}},
    "links": [{"name": "wire", "between": ["a", "b"], "rate": "4Mbps", "latency": "10ms"}],
    "traffic": {
        "t": {"type": "udp", "from": "a", "to": "b", "rate": "8Mbps", "packet_size": "1000B"}
    },
}


def files(folder):
    """The result files that are the same on any machine."""
    own = ("run.json", "report.html", "journal.jsonl", "sweep.json")
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name not in own}
