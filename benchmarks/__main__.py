"""Run every benchmark, print the table and write it as JSON."""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from benchmarks import closed_loop, commands, inputs, scaling, simulator
from benchmarks.measuring import Row, machine
from benchmarks.peer import highway_steps_per_second
from rad.rollout.jobs import Snapshot
from rad.rollout.planner import Planner
from rad.scenes.pack import Pack


def sections(
    run: Path, logs: Path | None, samples: Path | None, scratch: Path
) -> Iterator[Iterator[Row]]:
    planner = Planner.load(run)
    snapshot = Snapshot.of(planner)
    yield commands.synthesis(scratch / "synthetic", 5_000)
    packs = {"synthetic": Pack(scratch / "synthetic")}
    if logs:
        yield commands.importing(logs, scratch / "logs")
        packs["real logs"] = Pack(scratch / "logs")
    if samples:
        yield inputs.importers(samples)
    yield inputs.feature_sources(packs["synthetic"], scratch)
    for frames in (2, 16):
        yield simulator.warp_against_kornia(frames)
    for name, pack in packs.items():
        yield simulator.world_step(name, pack, snapshot)
        yield simulator.labels(name, pack, snapshot)
        yield closed_loop.in_process(name, pack, snapshot)
        yield closed_loop.outside_the_networks(name, pack, planner)
        yield commands.evaluation(name, pack, run, scratch)
    yield commands.study(*[*packs.items()][-1], run, scratch / "study")
    yield closed_loop.share_of_peak(packs["synthetic"], planner)
    yield commands.synthesis(scratch / "large", 50_000)
    yield closed_loop.on_ray(packs, Pack(scratch / "large"), snapshot)
    yield scaling.chunk_costs(packs["synthetic"], snapshot)
    yield commands.help_text()
    for method in ("rad2", "rad2-dense"):
        yield commands.training("synthetic", method, run, scratch / method)
    if logs:
        yield commands.training(
            "real logs", "rad2", run, scratch / "logs-run", f"data={scratch / 'logs'}"
        )


def line(row: Row, peer: float) -> str:
    def number(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    judged, unit = (
        (row.value / peer, "x highway-env") if row.against_peer else (row.value, row.unit)
    )
    measured = f"{number(row.value)} {row.unit}" + (
        f" = {number(judged)} {unit}" if row.against_peer else ""
    )
    target = margin = ""
    if row.target:
        ratio = row.target / judged if row.at_most else judged / row.target
        target = f"{'≤' if row.at_most else '≥'} {number(row.target)}"
        margin = f"{ratio:.2f}" + ("" if ratio >= 1 else " (missed)")
    return f"| {row.work} | {measured} | {target} | {margin} | {row.note} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--run", type=Path, required=True, help="a finished run on synthetic scenes"
    )
    parser.add_argument("--logs", type=Path, help="a folder of real logs")
    parser.add_argument("--samples", type=Path, help="a folder with logs of several formats")
    parser.add_argument("--json", type=Path, default=Path("runs/bench.json"), help="the output")
    arguments = parser.parse_args()
    if not (arguments.run / "planner").is_dir():
        parser.error(f"{arguments.run} is not a finished run. Make one with `make demo`.")
    if arguments.logs and not arguments.logs.exists():
        parser.error(f"{arguments.logs} does not exist.")

    rows, peers = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for section in sections(arguments.run, arguments.logs, arguments.samples, Path(scratch)):
            peers.append(highway_steps_per_second())
            for row in section:
                rows.append(row)
                print(f"{row.work}: {row.value:,.2f} {row.unit}", file=sys.stderr)

    peer = statistics.median(peers)
    spread = f"median of {len(peers)}, from {min(peers):.0f} to {max(peers):.0f}"
    print(f"{machine()}.\nhighway-env: {peer:.0f} steps/s ({spread}).\n")
    print("| work | measured | target | margin | note |\n|---|---|---|---|---|")
    print(*(line(row, peer) for row in rows), sep="\n")
    arguments.json.parent.mkdir(parents=True, exist_ok=True)
    result = {"machine": machine(), "highway_env": peers, "rows": [asdict(row) for row in rows]}
    arguments.json.write_text(json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    main()
