import numpy as np

from bclm.core.energies import Responses
from benchmarks.baselines.aam import Appearance, Fitter
from benchmarks.baselines.cqf import QuadraticSearch
from tests.builders import kite


def test_cqf_recovers_an_exact_quadratic():
    y, x = np.indices((24, 24))
    costs = (3 * (x - 10.3) ** 2 + (y - 13.6) ** 2)[None]
    evidence = QuadraticSearch(costs, Responses(costs, np.array([[100, 200]]))).evidence(np.array([[112, 212]]), 9)
    np.testing.assert_allclose(evidence.precision[0], np.diag([1.5, 0.5]))
    np.testing.assert_allclose(evidence.information[0] / (1.5, 0.5), (110.3, 213.6))


def test_the_aam_converges_from_a_displaced_start():
    random = np.random.default_rng(0)
    images, shapes = map(np.array, zip(*(kite(random) for _ in range(130)), strict=True))
    fitter = Fitter(Appearance(images[:120], shapes[:120], "grey", 2.5), modes=2, textures=2)
    errors = [fitter.fit(image, shape + 2, 20) - shape for image, shape in zip(images[120:], shapes[120:], strict=True)]
    assert np.linalg.norm(errors, axis=-1)[:, 4].mean() < 1.4
