"""The anchor searches against brute force."""

import naive
import numpy as np
import pytest
import synthetic

from fastsr.models.search import Nearest, Neighbours


def directions(count, axes, seed):
    """Half are spectra, which the tree prunes well, and half are anything."""
    vectors = synthetic.spectra(count, axes, seed)
    vectors[1::2] = np.random.default_rng(seed).normal(size=vectors[1::2].shape)
    return naive.unit(vectors).astype(np.float32)


@pytest.mark.parametrize("axes", [1, 3, 9, 31])
@pytest.mark.parametrize("count", [1, 2, 16, 17, 300, 4100])
def test_the_nearest_anchor(count, axes):
    anchors, queries = directions(count, axes, 0), directions(150, axes, 1)
    distances = naive.distances(queries, anchors)
    found = Nearest(anchors)(queries * np.geomspace(1e-6, 1e6, 150, dtype=np.float32)[:, None])
    np.testing.assert_allclose(distances[np.arange(150), found], distances.min(axis=1), atol=1e-6)


def test_a_query_with_no_direction_still_gets_an_anchor():
    found = Nearest(directions(300, 3, 0))(np.float32([[0, 0, 0], [np.nan, 1, 1], [np.inf, 1, 1]]))
    assert ((found >= 0) & (found < 300)).all()


@pytest.mark.parametrize("axes", [1, 3, 31])
@pytest.mark.parametrize(("size", "count"), [(1, 1), (17, 17), (100, 3), (3000, 1), (3000, 500)])
def test_the_neighbours_of_anchors(size, count, axes):
    points, anchors = directions(size, axes, 0), directions(20, axes, 1)
    points[: size // 3] = points[0]  # Ties, as in a flat part of a picture.
    distances, found = naive.distances(anchors, points), Neighbours.among(points)(anchors, count)
    assert (np.diff(found) > 0).all()
    np.testing.assert_allclose(
        np.sort(np.take_along_axis(distances, found, axis=1)), np.sort(distances)[:, :count], atol=1e-6
    )
