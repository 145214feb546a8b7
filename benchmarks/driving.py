"""The tables of docs/results.md: train every arm on three seeds, evaluate, and print.

Finished runs and evaluations in --out are kept, and an unfinished run resumes.
"""

import argparse
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rad
from benchmarks.measuring import markdown
from rad.evaluation import repeats
from rad.evaluation.intervals import contrasted, describe
from rad.evaluation.metrics import OPEN_LOOP, Rows, summarise
from rad.evaluation.repeats import pooled
from rad.evaluation.results import read_rows
from rad.evaluation.suites import open_suite
from rad.report.summaries import METRICS, formatted
from rad.scenes.split import write_parts

SEEDS = (0, 1, 2)
VIEWS = ("warp", "exact")
REFERENCES = ("expert", "constant-speed", "stand-still")
SAFETY = "at_fault_collision_rate", "safety_1s", "safety_2s", "ep_mean"
EFFICIENCY = "ep_mean", "ep_median", "ep_90", "collision_rate"
MANNERS = "offroad_rate", "red_light_rate", "discomfort_rate"


@dataclass
class Study:
    """For each seed, one baseline, and a run of each method that starts from it."""

    out: Path
    methods: tuple[str, ...]

    def run(self, arm: str, seed: int) -> Path:
        return self.out / f"seed-{seed}" / arm

    def train(self, seed: int, **settings) -> None:
        settings = {"seed": seed, "workers": 0, **settings}
        rad.train(out=self.run("imitation", seed), rl={"steps": 0}, **settings)
        for method in self.methods:
            start = self.run("imitation", seed)
            rad.train(out=self.run(method, seed), init=start, method=method, **settings)

    def rows(self, suites: list) -> dict[str, list[Rows]]:
        """By arm, then by seed. `suites` has the clips for each seed."""

        def evaluated(arm: str, view: str, seed: int) -> Rows:
            # Kept with its run and named by its clips, so that it cannot outlive either.
            clips = open_suite(suites[seed]).fingerprint[:12]
            out = self.run(arm, seed) / "eval" / f"{clips}-{view}"
            if not out.exists():
                rad.evaluate(
                    out=out,
                    suite=suites[seed],
                    checkpoint=None if arm in REFERENCES else self.run(arm, seed),
                    policy="trained" if arm in self.methods else arm,
                    view=view,
                    seed=seed,
                    report=False,
                )
            return read_rows(out)

        arms = [(arm, view) for view in VIEWS for arm in ("imitation", *self.methods)]
        return {
            _label(arm, view): [evaluated(arm, view, seed) for seed in SEEDS]
            for arm, view in arms + [(arm, "warp") for arm in REFERENCES]
        }

    def minutes(self) -> str:
        """Each arm's own stage, with its validations. Each attempt has its own file of curves."""

        def spanned(file: Path) -> float:
            events = EventAccumulator(str(file)).Reload()
            times = [e.wall_time for tag in events.Tags()["scalars"] for e in events.Scalars(tag)]
            return (max(times) - min(times)) / 60 if times else 0

        def of(run: Path) -> float:
            return sum(map(spanned, run.glob("tensorboard/*")))

        arms = "imitation", *self.methods
        means = (statistics.mean(of(self.run(arm, seed)) for seed in SEEDS) for arm in arms)
        return markdown(["", *arms], [["minutes", *(f"{mean:.1f}" for mean in means)]])


def _label(arm: str, view: str) -> str:
    return arm if view == "warp" else f"{arm}, exact"


def levels(arms: dict[str, list[Rows]], first: str, others: tuple[str, ...]) -> str:
    def line(name: str, seeds: list[Rows]) -> list[str]:
        found = repeats.levels(seeds)
        each = " ".join(formatted(summarise(rows)[first]) for rows in seeds)
        return [
            name,
            formatted(*found[first]),
            each,
            *(formatted(found[key].value) for key in others),
        ]

    header = ["", f"{METRICS[first]} (95%)", "by seed", *(METRICS[key] for key in others)]
    return markdown(header, (line(*arm) for arm in arms.items()))


def ratio(a: list[Rows], b: list[Rows], key: str) -> str:
    """b / a. The spread between seeds widens the interval of its logarithm."""
    found = contrasted(pooled(a), pooled(b))[key]
    by_seed = [summarise(y)[key] / summarise(x)[key] for x, y in zip(a, b, strict=True)]
    logs = (np.log(each).tolist() for each in (found["ratio"], found["ratio_interval"], by_seed))
    return formatted(found["ratio"], np.exp(repeats.widened(*logs)).tolist(), ".2f")


def pairs(
    arms: dict[str, list[Rows]],
    wanted: list[tuple[str, str]],
    ratios: tuple[str, ...],
    differences: tuple[str, ...],
) -> str:
    def line(b: str, a: str, view: str) -> list[str]:
        sides = [arms[_label(arm, view)] for arm in (a, b)]
        changes = repeats.changes(*sides)
        cells = [
            *(ratio(*sides, key) for key in ratios),
            *(formatted(*changes[key], "+.3f") for key in differences),
        ]
        return [_label(f"{b} against {a}", view), *cells]

    header = [
        "",
        *(f"{METRICS[key]}, ratio" for key in ratios),
        *(f"{METRICS[key]}, change" for key in differences),
    ]
    return markdown(header, (line(*pair, view) for pair in wanted for view in VIEWS))


def families(arms: dict[str, list[Rows]], shown: tuple[str, ...]) -> str:
    each = [describe(pooled(arms[arm]))["families"] for arm in shown]
    lines = (
        [name, *(formatted(arm[name]["collision_rate"]) for arm in each)]
        for name in sorted(each[0])
    )
    return markdown(["CR", *shown], lines)


def open_loop(arms: dict[str, list[Rows]]) -> str:
    summaries = {arm: summarise(pooled(seeds)) for arm, seeds in arms.items() if "," not in arm}
    keys = [key for key in OPEN_LOOP if key in METRICS]
    lines = ([arm, *(formatted(each[key]) for key in keys)] for arm, each in summaries.items())
    return markdown(["", *(METRICS[key] for key in keys)], lines)


def synthetic(out: Path, preset: str) -> Iterator[tuple[str, str]]:
    study = Study(out / "synthetic", ("control", "rad2", "rad2-dense"))
    for seed in SEEDS:
        study.train(seed, preset=preset)
    safety, efficiency = (
        study.rows([name] * len(SEEDS)) for name in ("safety-512", "efficiency-512")
    )
    dense = [("rad2-dense", "imitation")]
    wanted = [*dense, ("rad2-dense", "control"), ("rad2", "imitation")]
    yield "safety-512", levels(safety, "collision_rate", SAFETY + MANNERS)
    yield (
        "safety-512, paired",
        pairs(safety, wanted, ("collision_rate", "at_fault_collision_rate"), ("discomfort_rate",)),
    )
    yield "safety-512, by family", families(safety, ("imitation", *study.methods))
    yield "safety-512, open loop", open_loop(safety)
    yield "efficiency-512", levels(efficiency, "ep_100", EFFICIENCY + MANNERS)
    yield (
        "efficiency-512, paired",
        pairs(efficiency, dense, (), ("ep_100", "ep_mean", "discomfort_rate")),
    )
    yield "training time", study.minutes()


def logs(out: Path, preset: str, train: Path, test: Path | None) -> Iterator[tuple[str, str]]:
    """Seed n trains without fold n of the scenes, and is evaluated on it.

    Both sides also learn from synthetic scenes, which make a far better baseline of a small log.
    """
    pack = rad.Pack(train)
    study = Study(out / f"logs-{pack.fingerprint[:12]}", ("rad2-dense",))
    fold = np.random.default_rng(0).permutation(len(pack.tables.scenes))[
        pack.tables.clips["scene"]
    ] % len(SEEDS)
    folders = [study.out / f"fold-{seed}" for seed in SEEDS]
    for seed, folder in zip(SEEDS, folders, strict=True):
        if not folder.exists():
            parts = {
                "train": np.flatnonzero(fold != seed),
                "held-out": np.flatnonzero(fold == seed),
            }
            write_parts(pack, parts, folder)
        study.train(seed, preset=preset, data=folder / "train", synthetic={"added": True})
    suites = {"held-out": [folder / "held-out" for folder in folders]}
    for name, packs in (suites | ({"test": [test] * len(SEEDS)} if test else {})).items():
        arms = study.rows(packs)
        yield name, levels(arms, "collision_rate", SAFETY + MANNERS)
        yield (
            f"{name}, paired",
            pairs(
                arms,
                [("rad2-dense", "imitation")],
                ("collision_rate",),
                ("collision_rate", "ep_mean", *MANNERS),
            ),
        )
    yield "training time", study.minutes()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.driving", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/results"), help="for all the runs")
    parser.add_argument("--preset", default="full")
    parser.add_argument(
        "--train", type=Path, help="a pack of logs to fold, in place of synthetic scenes"
    )
    parser.add_argument("--test", type=Path, help="a pack of other logs, for every fold's planner")
    given = parser.parse_args()
    if given.test and not given.train:
        parser.error("--test needs --train.")
    try:
        tables = list(
            logs(given.out, given.preset, given.train, given.test)
            if given.train
            else synthetic(given.out, given.preset)
        )
    except rad.RadError as error:
        parser.exit(1, f"{error}\n")
    print(*(f"### {title}\n\n{table}" for title, table in tables), sep="\n\n")


if __name__ == "__main__":
    main()
