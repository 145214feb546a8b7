import numpy as np
import pytest
import torch

from rad.bevwarp.labels import logged_plans
from rad.bevwarp.state import logged_state
from rad.generator.anchors import k_means, nearest_anchors
from rad.generator.config import GeneratorSettings
from rad.generator.diffusion import TruncatedDiffusion
from rad.generator.inertial import InertialGenerator
from rad.generator.losses import Demonstrations, imitation_terms, mode_terms
from rad.generator.network import DiffusionGenerator
from rad.generator.references import references
from rad.generator.residuals import plans_from, residuals_from
from rad.generator.variants import variants
from rad.perception.config import EncoderSettings
from rad.perception.percept import perceive
from rad.physics.plans import TIMES
from tests.worlds import forced_pack, mover, observer, pack_of, scene_with


@pytest.fixture
def cruising(tmp_path):
    pack = pack_of(tmp_path, scene_with(mover(0, 0, 10)))
    return observer(pack).observe(logged_state(pack, np.zeros(8, int)))


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_with_an_oracle_each_step_lands_on_its_noise_level(steps):
    diffusion = TruncatedDiffusion(10, steps)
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
    seen = observer(hazards).observe(state)
    plans = torch.from_numpy(logged_plans(hazards, state)[0])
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


def conditioned(generator, seen):
    return generator.condition(perceive(seen, generator.encoder.grid))


@pytest.mark.parametrize("layers", [1, 2])
def test_the_deep_losses_by_hand_and_masked_points_do_not_count(cruising, layers):
    generator = DiffusionGenerator(EncoderSettings(), GeneratorSettings(anchors=4, layers=layers))
    generator.anchors += torch.arange(4.0)[:, None, None]
    logged = (torch.arange(8) < 5)[:, None].expand(8, 1, 8, 1)
    targets = torch.where(logged, 2.25, -70.0).expand(-1, -1, -1, 2)
    attempt = generator.attempt(
        conditioned(generator, cruising), targets, logged, torch.Generator()
    )
    assert [mode.tolist() for _, mode in attempt.claims] == [[2] * 8] * layers
    # An untrained head keeps each anchor, and says 1/2: one is claimed, and three are not.
    terms = mode_terms(attempt)
    assert terms["l1"].item() == pytest.approx(layers * 0.25)
    assert terms["focal"].item() == pytest.approx(layers * (0.25 + 3 * 0.75) * 0.5**2 * np.log(2))


def test_the_auxiliary_losses_by_hand(cruising):
    generator = DiffusionGenerator(EncoderSettings(), GeneratorSettings(auxiliary=True))
    for parameter in generator.auxiliary.parameters():
        parameter.data.zero_()
    generator.auxiliary.classes.bias.data[:16] = np.log(3)  # 3/4 sure of the first class
    nearest, classes = torch.zeros(8, 8, 9), torch.zeros(8, 3, 80, 40)
    nearest[:, 0], nearest[:, 1, 5:] = torch.tensor([1, 9, 9, 9, 9, 1, 0, 5, 2]), 100
    classes[:, 0] = 1
    terms = generator.auxiliary(conditioned(generator, cruising).scene, nearest, classes)
    assert terms["boxes"].item() == pytest.approx(3 / 4 / 8)
    assert terms["semantics"].item() == pytest.approx((np.log(4 / 3) + 2 * np.log(2)) / 3)


def test_each_reference_takes_the_nearest_free_anchor_unless_it_is_unsafe():
    anchors, targets = (
        torch.tensor(each)[None, :, None, None].expand(1, -1, 8, 2)
        for each in ([0.0, 1, 2, 3], [0.9, 2.0, 1.1, 1.2])
    )
    known = torch.tensor([True, False, True, True])[None, :, None, None].expand(1, -1, 8, 1)
    assert nearest_anchors(anchors, targets, known)[0, [0, 2, 3]].tolist() == [1, 2, 0]


def test_references_that_crash_or_leave_the_road_are_dropped(tmp_path):
    pack = forced_pack(tmp_path, mover(0, 0, 10), mover(10, 0, 10))  # 6 m behind its leader
    state = logged_state(pack, np.array([0]))
    others, safe = references(torch.zeros(1, 8, 2), 4, observer(pack).observe(state), pack, state)
    np.testing.assert_allclose(others[0, :, -1], [(-8, 0), (8, 0), (0, 3.5), (0, -3.5)])
    assert safe.tolist() == [[True, False, True, False]]
    pack = pack_of(tmp_path, scene_with(mover(0, 0)))
    seen = observer(pack).observe(state := logged_state(pack, np.array([0])))
    assert references(torch.zeros(1, 8, 2), 5, seen, pack, state)[1].sum() == 1  # pulling away


def resad(anchors):
    limits = {"truncation": 1000, "training_truncation": 1000}
    return InertialGenerator(
        EncoderSettings(), GeneratorSettings(kind="resad", anchors=anchors, **limits)
    )


def test_untrained_resad_drives_its_references_the_first_of_them_unperturbed(cruising):
    generator, seen = resad(200), cruising._replace(slip=torch.full((8,), 0.1))
    generator.fit(torch.randn(50, 8, 2), np.random.default_rng(0))
    plans, confidence = generator(perceive(seen, generator.encoder.grid), torch.randn(8, 200, 8, 2))
    velocities = (plans[0] / torch.from_numpy(TIMES)[:, None]).detach()
    assert (velocities - velocities[:, :1]).abs().max() < 1e-4
    assert velocities[0, 0].tolist() == pytest.approx([10 * np.cos(0.1), 10 * np.sin(0.1)])
    assert velocities[:, 0].std(0).tolist() == pytest.approx([1.2, 0.3], rel=0.15)
    assert not confidence.any()
    varied = generator(perceive(seen, generator.encoder.grid), torch.randn(8, 1, 8, 2), 8).plans
    assert varied[..., 0].diff().min() == 0


def test_resad_teaches_every_reference_from_noise_of_every_level(cruising, monkeypatch):
    generator, met = resad(1000), []
    generator.scale.copy_(torch.from_numpy(TIMES)[:, None])
    denoise = generator.denoise
    monkeypatch.setattr(generator, "denoise", lambda *all: met.append(all[-1]) or denoise(*all))
    terms = mode_terms(
        generator.attempt(
            conditioned(generator, cruising),
            torch.zeros(8, 1, 8, 2),
            torch.ones(8, 1, 8, 1, dtype=torch.bool),
            torch.Generator().manual_seed(0),
        )
    )
    # Each reference is left where it is, and the mean of |N(0, s)| is s * sqrt(2 / pi).
    assert terms.keys() == {"l1"}
    assert terms["l1"].item() == pytest.approx((1.2 + 0.3) / 2 * np.sqrt(2 / np.pi), rel=0.02)
    assert met[0].max() > 500


def test_both_modes_of_a_two_mode_target_come_back(cruising):
    torch.manual_seed(0)
    residuals = torch.zeros(8, 8, 2)
    residuals[..., 1] = torch.tensor([1.0, -1.0] * 4)[:, None] * torch.from_numpy(TIMES) * 0.8
    targets = plans_from(residuals[:, None], cruising)[:, 0]
    generator = DiffusionGenerator(EncoderSettings(), GeneratorSettings(anchors=2))
    generator.fit(0.5 * residuals, np.random.default_rng(0))  # anchors that fall short of the modes
    batch = Demonstrations(
        cruising, targets, torch.ones(8, 8, dtype=torch.bool), torch.zeros(8, 8, 9), None, None
    )
    optimiser = torch.optim.Adam(generator.parameters(), 2e-3)
    rng = torch.Generator().manual_seed(0)
    for _ in range(200):
        optimiser.zero_grad()
        imitation_terms(generator, conditioned(generator, cruising), batch, rng)["loss"].backward()
        optimiser.step()
    with torch.no_grad():
        plans, _ = generator(perceive(cruising, generator.encoder.grid), torch.randn(8, 2, 8, 2))
    assert sorted(plans[0, :, -1, 1].tolist()) == pytest.approx([-3.2, 3.2], abs=0.4)
