"""The joint loop (RAD-2, fig. 4 and 6)."""

from collections.abc import Sequence

from rad.console import progress, say
from rad.rollout.drivers import STAGES
from rad.training.collector import Collector
from rad.training.context import Context, Stream, Validator
from rad.training.data import Clips
from rad.training.updates import DiscriminatorUpdate, GeneratorUpdate


def train_jointly(context: Context, sources: Sequence[Clips]) -> None:
    """Leave the planner with the weights that did best on the validation clips."""
    total, ogo_every = context.settings.rl.steps, context.settings.ogo.every
    bench, collector = context.bench(sources, context.data.imitation), Collector(context, sources)
    discriminator = DiscriminatorUpdate(context.learners, bench)
    generator = GeneratorUpdate(context.learners, bench)
    validator = Validator(context, "rl", STAGES["trained"], total)
    checkpoint = context.checkpoint(
        "rl",
        planner=context.planner,
        collector=collector,
        discriminator=discriminator,
        generator=generator.learner,
        validator=validator,
    )

    if not (first := checkpoint.restore()):
        validator.validate(0)  # where the curves start
    with progress("joint RL", total, "steps", min(first, total)) as bar:
        while collector.env_steps < total:
            for_grpo, for_ogo = context.settings.rl.schedule(collector.env_steps)
            rollouts = collector.collect()
            batch = collector.batches
            step = collector.env_steps
            decisions = collector.buffer.decisions()
            context.log("rollouts", rollouts, step)

            if len(decisions) == 0:
                say("The buffer is empty, so nothing is learned: lower grpo.least_spread.")
            if for_grpo is not None:
                rng, entropy = context.rng(Stream.GRPO, batch), rollouts["entropy"]
                context.log("grpo", discriminator(decisions, entropy, rng, for_grpo), step)
            if for_ogo is not None and batch % ogo_every == 0:
                rng = context.rng(Stream.OGO, batch)
                context.log("ogo", generator(decisions, rng, for_ogo), step)

            bar.set_postfix(reward=f"{rollouts['reward']:.2f}", refresh=False)
            bar.update(min(step, total) - bar.n)
            validator.validate_if_due(step)
            checkpoint.save_if_due(step)
    checkpoint.save(collector.env_steps)
    context.planner.load_state_dict(validator.best)
