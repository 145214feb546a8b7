"""`rad ablate`, given the command line's own way to compose each arm's settings."""

from functools import partial

from rad.ablation import ablate as ablation
from rad.cli.compose import settings_from

ablate = partial(ablation.ablate, compose=partial(settings_from, shared=True))
