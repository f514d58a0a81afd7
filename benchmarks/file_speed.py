"""From file to file: `votary combine` beside pandas and SciPy, and beside one read of the input.

    python benchmarks/file_speed.py [csv] [parquet] [--scale 0.1] [--repeats 3]

Each run is a process of its own, so its time includes starting Python and importing, and its peak
memory is the operating system's figure. The votes are simulated: 15 voters, 10 text labels.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

N_VOTERS = 15
LABELS = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]

WRITE = f"""
import sys, duckdb
path, n_items, truth = sys.argv[1:]
label = lambda code: f"{LABELS}[1 + (({{code}}) % 10)::INT]"
true = "hash(range)"
votes = ", ".join(
    label(f"if(hash(concat(range, 'a{{v}}')) % 100 < {{50 + 2 * v}}, {{true}}, "
          f"hash(concat(range, 'b{{v}}')))") + f" AS model_{{v}}"
    for v in range({N_VOTERS})
)
duckdb.sql("SET enable_progress_bar = false")
for file, columns, n in (path, votes, n_items), (truth, label(true) + " AS label", 5000):
    duckdb.sql(f"COPY (SELECT 'item' || range AS id, {{columns}} FROM range({{n}})) TO '{{file}}'")
"""
READ = """
import sys, duckdb
duckdb.sql("SET enable_progress_bar = false")
duckdb.sql(f"SELECT max(hash(*COLUMNS(*))) FROM '{sys.argv[1]}'").fetchall()
"""
PEER = """
import sys, time, pandas as pd, scipy.stats
source, target = sys.argv[1:]
start = time.perf_counter()
frame = pd.read_csv(source) if source.endswith(".csv") else pd.read_parquet(source)
codes, labels = pd.factorize(frame.iloc[:, 1:].to_numpy().ravel(), sort=True)
mode = scipy.stats.mode(codes.reshape(len(frame), -1), axis=1)
share = mode.count / (frame.shape[1] - 1)
result = pd.DataFrame({"id": frame["id"], "label": labels[mode.mode], "confidence": share})
result.to_csv(target, index=False) if target.endswith(".csv") else result.to_parquet(target)
print(time.perf_counter() - start)
"""
DIFFERENCES = """
import sys, duckdb
ours, theirs = sys.argv[1:]
pairs = f"'{ours}' AS a POSITIONAL JOIN '{theirs}' AS b"
differs = "(a.id, a.label) IS DISTINCT FROM (b.id, b.label)"
duckdb.sql("SET enable_progress_bar = false")
print(duckdb.sql(f"SELECT count(*) FROM {pairs} WHERE {differs}").fetchall()[0][0])
"""


def run(*arguments: object, repeats: int = 1) -> tuple[float, float, str]:
    """The least seconds, the most megabytes and the last output of a Python process."""
    seconds, megabytes = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
            output = child.stdout.read().decode()
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(output)
        seconds.append(time.perf_counter() - start)
        megabytes.append(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
    return min(seconds), max(megabytes), output


def show(name: str, measured: tuple[float, float, str], remark: str = "") -> None:
    print(f"  {name:<30}{measured[0]:8.2f} s{measured[1]:8,.0f} MB  {remark}", flush=True)


def measure(
    folder: Path,
    suffix: str,
    n_items: int,
    repeats: int,
    rules: dict[str, list[object]],
    with_peer: bool,
) -> dict[str, float]:
    """Print one size's figures, and give the seconds of each of the `rules`."""
    source, ours, theirs = (folder / f"{name}.{suffix}" for name in ("votes", "ours", "theirs"))
    run("-c", WRITE, source, n_items, folder / "truth.csv")
    size = source.stat().st_size / 2**20
    print(f"{suffix}: {n_items:,} items x {N_VOTERS} voters, {size:,.0f} MB")
    show("one read pass (DuckDB)", run("-c", READ, source, repeats=repeats))
    if with_peer:
        peer = run("-c", PEER, source, theirs, repeats=repeats)
        bare = float(peer[2])
        show("pandas and scipy.stats.mode", peer, f"{bare:.2f} s without starting and importing")
    seconds = {}
    for name, options in rules.items():
        measured = run("-m", "votary", "combine", source, "-o", ours, *options, repeats=repeats)
        seconds[name], remark = measured[0], ""
        if with_peer and name == "plurality":
            assert int(run("-c", DIFFERENCES, ours, theirs)[2]) == 0, "the labels differ"
            remark = f"{peer[0] / measured[0]:.1f} times as fast ({bare / measured[0]:.1f} without)"
        show(f"votary, {name}", measured, remark)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("formats", nargs="*", default=["csv", "parquet"])
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of items")
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rules = {"plurality": ["--rule", "plurality"]}
        if "csv" in options.formats:
            measure(folder, "csv", int(1e6 * options.scale), options.repeats, rules, with_peer=True)
        if "parquet" in options.formats:
            rules |= {"auto": [], "auto with truth": ["--truth", folder / "truth.csv"]}
            # The peer holds everything in memory, so it runs on the tenth alone.
            tenth, whole = (
                measure(folder, "parquet", int(n * options.scale), options.repeats, rules, n < 2e7)
                for n in (2e6, 2e7)
            )
            for rule in rules:
                print(f"{rule}: {whole[rule] / tenth[rule]:.1f} times the time of a tenth")


if __name__ == "__main__":
    main()
