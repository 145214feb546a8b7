import codecs

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rad
from rad import RadError
from rad.evaluation.intervals import contrast, describe
from rad.evaluation.metrics import estimates, subset, summarise
from rad.evaluation.results import read_rows
from rad.evaluation.shares import Share, paired
from tests.worlds import mover, pack_of, scene_with


def table(collision, scenes=None, **columns):
    count = len(collision)
    names = (
        "at_fault_collision min_ttc ego_progress offroad offroute red_light discomfort env_steps"
    )
    return dict.fromkeys(names.split(), np.ones(count)) | {
        "collision": np.array(collision, float),
        "scene": np.arange(count) if scenes is None else scenes,
        "family": np.full(count, "log"),
        **columns,
    }


def width(interval):
    return interval[1] - interval[0]


def test_wilsons_interval_by_hand():
    assert Share.of(0.5, 100)[1:3] == pytest.approx([0.4038, 0.5962], abs=1e-4)
    assert describe(table([0] * 100))["intervals"]["collision_rate"] == pytest.approx(
        [0, 0.037], abs=1e-4
    )


@given(
    st.lists(st.tuples(st.floats(0, 2), st.integers(0, 3)), min_size=1).filter(
        lambda pairs: any(n for _, n in pairs)
    )
)
def test_counting_a_clip_twice_equals_listing_it_twice(pairs):
    progress, counts = map(np.array, zip(*pairs, strict=True))
    rows = table(progress > 1, ego_progress=progress)
    listed = summarise(subset(rows, np.repeat(np.arange(len(counts)), counts)))
    assert listed["ep_median"] == pytest.approx(np.median(np.repeat(progress, counts)))
    for name, (value,) in estimates(rows, counts[None].astype(float)).items():
        assert value == pytest.approx(listed[name])


def test_copies_of_a_scenes_clip_do_not_narrow_the_interval():
    outcomes = np.arange(100) % 4 == 0
    once = describe(table(outcomes))["intervals"]["collision_rate"]
    copied = describe(table(outcomes.repeat(9), np.arange(100).repeat(9)))
    assert copied["intervals"]["collision_rate"] == pytest.approx(once, abs=0.005)


def test_intervals_cover_the_truth_when_scenes_differ():
    rng, scenes, covered = np.random.default_rng(0), np.arange(60).repeat(4), []
    for _ in range(120):
        hits = rng.random(240) < rng.beta(0.3, 1.2, 60)[scenes]
        low, high = describe(table(hits, scenes))["intervals"]["collision_rate"]
        covered.append(low < 0.2 < high)
    assert 0.9 < np.mean(covered) < 1


def test_a_difference_is_paired():
    a, b = table(np.arange(200) < 100), table(np.arange(200) < 90)
    rate = contrast(a, b)["collision_rate"]
    assert (rate["difference"], rate["ratio"]) == pytest.approx((-0.05, 0.9))
    assert width(rate["difference_interval"]) == pytest.approx(
        2 * 1.96 * (0.05 * 0.95 / 200) ** 0.5, rel=0.1
    )
    assert contrast(table([0, 0]), table([0, 1]))["collision_rate"]["ratio"] is None


def test_newcombes_example():
    """56 of 70 against 48 of 80, unpaired: his table II, method 10."""
    assert paired(Share.of(0.6, 80), Share.of(0.8, 70), 0)[0] == pytest.approx(
        [0.0524, 0.3339], abs=1e-4
    )


@pytest.mark.parametrize("both", [0, 100])
def test_a_few_collisions_fewer_are_not_significant_but_many_are(both):
    for fewer, significant in ((3, False), (12, True)):
        rate = contrast(table(np.arange(512) < both + fewer), table(np.arange(512) < both))[
            "collision_rate"
        ]
        assert (
            (rate["difference_interval"][1] < 0) == (rate["ratio_interval"][1] < 1) == significant
        )
        assert rate["ratio_interval"][1] > rate["ratio"]


@given(st.integers(1, 30), st.integers(0, 30), st.integers(0, 30))
def test_paired_intervals_hold_their_estimates(first, second, shift):
    rate = contrast(table(np.arange(30) < first), table(np.roll(np.arange(30) < second, shift)))[
        "collision_rate"
    ]
    for name in ("difference", "ratio"):
        low, high = rate[f"{name}_interval"]
        assert low <= rate[name] <= high and low < high


def test_too_few_scenes_have_no_intervals_and_families_add_up():
    assert set(describe(table([0, 1] * 4, np.arange(8) // 2))["intervals"].values()) == {None}
    families = describe(table([1, 0, 0, 0, 1], family=np.array([*"aabbb"])))["families"]
    assert {name: (each["clips"], each["collision_rate"]) for name, each in families.items()} == {
        "a": (2, 0.5),
        "b": (3, pytest.approx(1 / 3)),
    }


@pytest.fixture
def pair(tmp_path, hazards):
    for policy in ("constant-speed", "expert"):
        rad.evaluate(out=tmp_path / policy, suite=hazards, policy=policy)
    return {"a": tmp_path / "constant-speed", "b": tmp_path / "expert"}


def test_compare_reads_rows_that_a_spreadsheet_has_sorted_and_saved(pair):
    clean = rad.compare(**pair)
    assert clean["collision_rate"]["difference_interval"][1] < -0.7
    header, *lines = (pair["b"] / "clips.csv").read_bytes().splitlines()
    (pair["b"] / "clips.csv").write_bytes(
        codecs.BOM_UTF8 + b"\n".join([header, *lines[::-1], b"", b""])
    )
    assert rad.compare(**pair) == clean
    (pair["b"] / "clips.csv").write_bytes(b"\n".join([header, *lines[1:]]))
    with pytest.raises(RadError, match="do not add up"):
        rad.compare(**pair)
    (pair["b"] / "clips.csv").write_bytes(b"\n".join([header, *lines]).replace(b",", b";"))
    with pytest.raises(RadError, match="no comma-separated column"):
        rad.compare(**pair)


def test_compare_refuses_other_scenes_of_the_same_name(tmp_path):
    for name, speed in (("a", 10), ("b", 12)):
        pack = pack_of(tmp_path, scene_with(mover(0, 0, speed), name="=same"))
        rad.evaluate(out=tmp_path / name, suite=pack, policy="expert")
    assert list(read_rows(tmp_path / "a")["scene"]) == ["=same"]
    with pytest.raises(RadError, match="different clips"):
        rad.compare(a=tmp_path / "a", b=tmp_path / "b")
    with pytest.raises(RadError, match="Name one, such as"):
        rad.compare(a=tmp_path, b=tmp_path / "b")
