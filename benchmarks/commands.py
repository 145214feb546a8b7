"""Whole commands, each in a process of its own, with the kernels already compiled."""

import itertools
import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from benchmarks.measuring import Row, median_seconds, rad_command, seconds
from rad.cli.compose import settings_from
from rad.report.exhibits import Exhibit, shown_in
from rad.scenes.pack import Pack, write_pack


def synthesis(out: Path, count: int) -> Iterator[Row]:
    time = seconds(lambda: rad_command("synth", f"out={out}", f"count={count}", "seed=31"))
    os.sync()  # so that writing it out does not slow the next benchmark
    yield Row(f"rad synth, {count:,} clips", count / time, "clips/s", 200)


def importing(logs: Path, out: Path) -> Iterator[Row]:
    def run() -> None:
        shutil.rmtree(out, ignore_errors=True)
        rad_command("import", f"source={logs}", f"out={out}")

    (time,) = median_seconds(run, rounds=3)
    scenes = len(Pack(out).tables.scenes)
    yield Row(f"rad import, {scenes:,} scenes", scenes / time, "scenes/s", 40)


def help_text() -> Iterator[Row]:
    yield Row(
        "rad --help", median_seconds(lambda: rad_command("--help"))[0], "s", 0.5, at_most=True
    )


def evaluation(name: str, pack: Pack, run: Path, scratch: Path) -> Iterator[Row]:
    suite = write_pack(scratch / f"{name}-512", pack.select(range(min(512, len(pack)))))
    outs = (scratch / f"{name}-eval-{index}" for index in itertools.count())
    words = "eval", f"suite={suite.path}", f"checkpoint={run}", "device=cpu"
    bare, whole = median_seconds(
        lambda: rad_command(*words, f"out={next(outs)}", "report=false"),
        lambda: rad_command(*words, f"out={next(outs)}"),
        rounds=2,
    )
    yield Row(f"rad eval on {len(suite)} clips, {name}", bare, "s", 15, at_most=True)
    size = max(file.stat().st_size for file in scratch.glob(f"{name}-eval-*/report.html"))
    note = f"{size / 1e6:.1f} MB"
    yield Row(f"the same with its baseline and report, {name}", whole, "s", note=note)


def study(name: str, pack: Pack, run: Path, out: Path) -> Iterator[Row]:
    words = "ablate", "study=reranking", f"suite={pack.path}", f"checkpoint={run}", "device=cpu"
    time = seconds(lambda: rad_command(*words, f"out={out}"))
    yield Row(f"rad ablate study=reranking, {name}", time, "s", 300, at_most=True)
    clip = next(iter(Exhibit.of(*shown_in(out)[0]).sides[-1].episodes))
    for kind in ("html", "png", "gif"):
        words = "replay", f"run={out}", f"clip={clip}", f"out={out / f'clip.{kind}'}"
        yield Row(f"rad replay to {kind}, {name}", seconds(partial(rad_command, *words)), "s")


def training(name: str, method: str, run: Path, out: Path, *words: str) -> Iterator[Row]:
    """A method's joint stage with its defaults, on Ray workers, from the run's baseline.

    It is timed from the stage's start to its last validation, as its curves record them.
    """
    words = f"out={out}", f"init={run}", f"method={method}", "device=cpu", *words
    whole = seconds(lambda: rad_command("train", *words))
    events = EventAccumulator(str(out / "tensorboard")).Reload()
    batches = events.Scalars("rollouts/steps_per_second")
    started = batches[0].wall_time - batches[0].step / batches[0].value
    ended = max(events.Scalars(tag)[-1].wall_time for tag in events.Tags()["scalars"])

    grpo = settings_from("train", words).grpo
    kept = sum(event.value for event in events.Scalars("rollouts/decisions_kept"))
    reuse = len(batches) * grpo.updates * grpo.minibatch / kept
    note = f"a kept sample is used {reuse:.1f} times; whole command {whole:.0f} s"
    yield Row(
        f"training {method}, {batches[-1].step:,} steps, {name}",
        ended - started,
        "s",
        180 if method == "rad2" else None,
        at_most=True,
        note=note,
    )
