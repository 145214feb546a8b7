import numpy as np
import pytest
import torch

from rad.bevwarp.labels import logged_plans
from rad.bevwarp.state import logged_state
from rad.generator.anchors import k_means
from rad.generator.config import GeneratorSettings
from rad.generator.diffusion import TruncatedDiffusion
from rad.generator.losses import Demonstrations, attempt, imitation_terms
from rad.generator.network import DiffusionGenerator
from rad.generator.residuals import plans_from, residuals_from
from rad.generator.variants import variants
from rad.perception.config import EncoderSettings
from rad.perception.percept import perceive
from rad.physics.plans import TIMES
from tests.worlds import mover, observer, pack_of, scene_with


@pytest.fixture
def cruising(tmp_path):
    pack = pack_of(tmp_path, scene_with(mover(0, 0, 10)))
    return observer(pack).observe(logged_state(pack, np.zeros(8, int)))


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_with_an_oracle_each_step_lands_on_its_noise_level(steps):
    diffusion = TruncatedDiffusion(GeneratorSettings(denoising_steps=steps))
    clean, noise, visited = 3 * torch.randn(4, 50), torch.randn(4, 50), []

    def oracle(noisy, timesteps):
        level = diffusion.full.alphas_cumprod[timesteps[0]]
        torch.testing.assert_close(
            noisy, level.sqrt() * clean + (1 - level).sqrt() * noise, atol=1e-4, rtol=0
        )
        visited.append(int(timesteps[0]))
        return clean, None

    torch.testing.assert_close(diffusion.sample(clean, noise, oracle)[0], clean)
    assert visited == list(range(9, -1, -10 // steps))


def test_anchors_find_the_clusters_commonest_first_then_farthest():
    centres = torch.tensor([[0.0, 0], [3, 0], [20, 0], [0, 9]])
    points = centres.repeat_interleave(torch.tensor([400, 50, 50, 50]), dim=0) + 0.05 * torch.randn(
        550, 2
    )
    torch.testing.assert_close(
        k_means(points, 4, np.random.default_rng(0)), centres[[0, 2, 3, 1]], atol=0.05, rtol=0
    )


def test_anchors_from_identical_demonstrations_are_finite():
    assert torch.equal(k_means(torch.ones(5, 2), 8, np.random.default_rng(0)), torch.ones(8, 2))


def test_residuals_round_trip_on_curves_and_junctions(hazards):
    state = logged_state(hazards, np.arange(len(hazards)), 20)
    seen, plans = (
        observer(hazards).observe(state),
        torch.from_numpy(logged_plans(hazards, state)[0]),
    )
    torch.testing.assert_close(
        plans_from(residuals_from(plans, seen)[:, None], seen)[:, 0], plans, atol=0.1, rtol=0
    )


def test_a_plan_never_reverses(cruising):
    residuals = torch.zeros(8, 1, 8, 2)
    residuals[..., 0] = -2.5 * torch.from_numpy(TIMES) ** 2
    assert plans_from(residuals, cruising)[0, 0, :, 0].tolist() == pytest.approx(
        [4.375, 7.5, 9.375, *[10] * 5], abs=1e-3
    )


def test_variants_change_the_most_confident_plan_and_are_all_different():
    residuals = torch.randn(1, 3, 8, 2)
    varied, confidence = variants(residuals, torch.tensor([[0.0, 2, 1]]), 40)
    changes = (varied - residuals[:, 1])[0]
    torch.testing.assert_close(changes[0, :, 0], -(torch.from_numpy(TIMES) ** 2))  # 2 m/s^2 less
    assert torch.pdist(changes[:, -1]).min() > 0.01
    assert confidence.max() < 2


def test_the_focal_loss_by_hand_and_masked_points_do_not_count(cruising):
    generator = DiffusionGenerator(EncoderSettings(), GeneratorSettings(anchors=4))
    given = generator.condition(perceive(cruising, generator.encoder.grid))
    plans, logged = (
        plans_from(torch.zeros(8, 1, 8, 2), cruising)[:, 0],
        (torch.arange(8) < 5).expand(8, -1),
    )
    first, second = (
        attempt(generator, given, each, logged, torch.Generator().manual_seed(0))
        for each in (plans, plans + 7 * ~logged[..., None])
    )
    assert torch.equal(first.errors, second.errors)
    # An untrained head says 1/2 for each anchor: one is claimed, and three are not.
    assert first.focal.item() == pytest.approx((0.25 + 3 * 0.75) * 0.5**2 * np.log(2))


def test_both_modes_of_a_two_mode_target_come_back(cruising):
    torch.manual_seed(0)
    residuals = torch.zeros(8, 8, 2)
    residuals[..., 1] = torch.tensor([1.0, -1.0] * 4)[:, None] * torch.from_numpy(TIMES) * 0.8
    targets = plans_from(residuals[:, None], cruising)[:, 0]
    generator = DiffusionGenerator(EncoderSettings(), GeneratorSettings(anchors=2))
    generator.fit(0.5 * residuals, np.random.default_rng(0))  # anchors that fall short of the modes
    batch = Demonstrations(
        cruising, targets, torch.ones(8, 8, dtype=torch.bool), torch.zeros(8, 8, 5)
    )
    optimiser, rng = (
        torch.optim.Adam(generator.parameters(), 2e-3),
        torch.Generator().manual_seed(0),
    )
    for _ in range(200):
        optimiser.zero_grad()
        imitation_terms(generator, batch, rng)["loss"].backward()
        optimiser.step()
    with torch.no_grad():
        plans, _ = generator(perceive(cruising, generator.encoder.grid), torch.randn(8, 2, 8, 2))
    assert sorted(plans[0, :, -1, 1].tolist()) == pytest.approx([-3.2, 3.2], abs=0.4)
