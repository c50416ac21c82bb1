import pytest
from small_stores import save, scene

from fastsr import FastsrError
from fastsr.evaluation.crossval.groups import deal, read_groups, trials_of
from fastsr.store.reader import open_store
from fastsr.training.split import select

NAMES = ["BGU_1", "bgu_2", "bgu-3", "eve_1", "eve_2", "lake1", "lake2", "maz.1", "prk_1", "rsh_1"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """The last two scenes are copies of each other."""
    cubes = {name: scene(min(seed, 8), (3, 6)) for seed, name in enumerate(NAMES)}
    return open_store(save(tmp_path_factory.mktemp("groups") / "s.zarr", cubes))


def names(groups):
    return [{part.scene.name for part in group} for group in groups]


def dealt(store, seed, by_prefix=False):
    return names(deal(store, select(store, None, ""), by_prefix, seed))


def listed(store, folder, *texts):
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(text, encoding="utf-8")
    return names(read_groups(store, [folder / f"{number}.txt" for number in range(4)]))


def test_the_trials_are_the_papers():
    assert [tuple(map("".join, trial[1:])) for trial in trials_of(list(map(tuple, "ABCD")))] == [
        ("AB", "C", "D"),
        ("AB", "D", "C"),
        ("CD", "A", "B"),
        ("CD", "B", "A"),
    ]


def test_groups_are_even_and_seeded(store):
    groups = dealt(store, 0)
    assert sorted(name for group in groups for name in group) == sorted(NAMES)
    assert sorted(map(len, groups)) == [2, 2, 3, 3]
    assert groups == dealt(store, 0) != dealt(store, 1)


@pytest.mark.parametrize("seed", range(5))
def test_copies_and_prefixes_stay_together(store, seed):
    assert any(group >= {"prk_1", "rsh_1"} for group in dealt(store, seed))
    for family in (NAMES[:3], NAMES[3:5], NAMES[5:7], NAMES[8:]):
        assert any(group >= set(family) for group in dealt(store, seed, by_prefix=True))


def test_lists_may_differ_in_case_and_name_files(store, tmp_path, caplog):
    texts = "\ufeffbgu_1.mat\r\nBGU_2.mat\r\n\r\n", "# Two\nicvl/eve_1.mat", "maz.1", "'lake1'\n"
    assert listed(store, tmp_path, *texts) == [{"BGU_1", "bgu_2"}, {"eve_1"}, {"maz.1"}, {"lake1"}]
    assert "5 scenes of" in caplog.text


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("typo", "3.txt lists 'typo', which is not a scene"),
        ("\n", "3.txt lists no scene"),
        ("EVE_1", "0.txt and .*3.txt both list eve_1"),
        ("rsh_1", "both list the same pixels, as prk_1 and rsh_1"),
    ],
)
def test_unfit_lists_are_refused(store, tmp_path, last, message):
    with pytest.raises(FastsrError, match=message):
        listed(store, tmp_path, "eve_1", "eve_2", "prk_1", last)
