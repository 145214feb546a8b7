"""The table of commands. It names code without importing it, so that help appears at once."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from rad.errors import RadError
from rad.factories import forget_made


class Command(NamedTuple):
    summary: str
    example: str
    settings: str
    function: str

    def settings_class(self) -> Any:
        return resolve_name(self.settings)

    def run(self, settings: Any) -> Any:
        forget_made()
        try:
            return resolve_name(self.function)(settings)
        except OSError as error:
            raise RadError(
                f"{error}. Check the path, its permissions and the free space."
            ) from error


COMMANDS = {
    "train": Command(
        "Pre-train by imitation, train jointly by RL, and evaluate",
        "out=runs/first [data=PACK] [preset=NAME]",
        "rad.training.config:TrainSettings",
        "rad.training.run:train",
    ),
    "eval": Command(
        "Evaluate a policy in closed loop and open loop",
        "[out=results/first] [checkpoint=runs/first] [suite=NAME|PACK] [policy=NAME]",
        "rad.evaluation.config:EvalSettings",
        "rad.report.evaluation:evaluate",
    ),
    "compare": Command(
        "Give the paired differences between two evaluations",
        "a=results/imitation b=results/trained",
        "rad.evaluation.config:CompareSettings",
        "rad.evaluation.compare:compare",
    ),
    "ablate": Command(
        "Run a study, and write its tables, plots and report",
        "out=studies/first study=reranking|training|FILE [checkpoint=runs/first] [suite=NAME|PACK]",
        "rad.ablation.config:AblateSettings",
        "rad.cli.studies:ablate",
    ),
    "replay": Command(
        "Write one evaluated clip as HTML, GIF or PNG",
        "run=results/first clip=317 out=clip.gif",
        "rad.report.config:ReplaySettings",
        "rad.report.replay:replay",
    ),
    "trust": Command(
        "Check how far the warp can be believed",
        "out=trust/first [checkpoint=runs/first] [suite=NAME|PACK] [features=NAME]",
        "rad.evaluation.config:TrustSettings",
        "rad.report.trust:trust",
    ),
    "store": Command(
        "Store a module's features of a pack",
        "data=packs/mine features=module:factory out=features/mine",
        "rad.evaluation.config:StoreSettings",
        "rad.evaluation.storing:store",
    ),
    "import": Command(
        "Turn driving logs into a pack",
        "source=logs/ out=packs/mine [egos=recorded]",
        "rad.scenes.config:ImportSettings",
        "rad.scenes.importers.logs:import_logs",
    ),
    "synth": Command(
        "Make a pack of synthetic scenes",
        "out=packs/hazards kind=safety count=512 seed=1",
        "rad.scenes.config:SynthSettings",
        "rad.scenes.synthetic.synth:synth",
    ),
    "split": Command(
        "Divide a pack by scene into train, val and test",
        "data=packs/mine out=packs/parts",
        "rad.scenes.config:SplitSettings",
        "rad.scenes.split:split",
    ),
    "mine": Command(
        "Find a pack's safety and efficiency clips",
        "data=packs/mine checkpoint=runs/first out=packs/mined",
        "rad.evaluation.config:MineSettings",
        "rad.evaluation.mining:mine",
    ),
}
