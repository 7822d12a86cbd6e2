from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from bclm.core.frames import Region, overlap
from bclm.detection import screened
from bclm.detection.learned import best_first
from bclm.faces.scheme import FACE
from bclm.images.pyramid import Pyramid


def random_region(random):
    return Region(*random.uniform(100, 300, 2), *random.uniform(40, 90, 2), random.uniform(-1, 1))


def test_the_best_region_on_each_object_is_kept(random):
    found = [(random.normal(), random_region(random)) for _ in range(60)]
    expected = []
    for score, region in sorted(found, reverse=True):
        if all(overlap(region.box, other.box) <= 0.35 for _, other in expected):
            expected.append((score, region))
    assert best_first(np.array([(score, *region[:5]) for score, region in found])) == expected


def test_the_correction_that_training_asks_for_leads_to_the_objects_own_region(face, fit, random):
    own = Region.of_shape(fit.points, face.shapes.mean)
    proposal = own.placed(
        Region(*random.normal(0, 0.1, 2), *random.uniform(0.7, 1.3, 2), random.normal(0, 0.3)), own.size
    )
    in_crop = Region.of_shape(screened.FRAMING.frame(proposal).from_image(fit.points), face.shapes.mean)
    assert screened.corrected(proposal, *screened.correction(in_crop)) == pytest.approx(own)


def test_the_screen_leaves_one_region_that_needs_no_second_crop(face, portrait, fit):
    (region,) = face.propose(portrait)
    assert len(face.detector.proposer.scored(Pyramid(portrait), 40 / screened.ZOOM)) > 1
    assert face.agree(region, Region.of_shape(fit.points, face.shapes.mean), slack=0.5)


def test_a_crowd_larger_than_the_screens_batch_is_found_whole(face, portrait):
    head = portrait[60:420:6, 80:440:6]
    fits = face.align(np.tile(head, (9, 9, 1)), min_size=28)
    assert sorted(tuple(fit.points[30] // 60) for fit in fits) == [(x, y) for x in range(9) for y in range(9)]


def test_an_upside_down_head_is_not_reported_as_an_upright_one(face, portrait, fit):
    assert face.align(portrait[::-1]) == []
    x, y, width, height = fit.box
    assert face.align(portrait[::-1], [(x, len(portrait) - 1 - y - height, width, height)])[0].confidence < 0.1


def test_a_detector_without_a_screen_gives_the_same_face(face, portrait, fit):
    found = replace(face, detector=face.detector.proposer).align(portrait)[0]
    assert FACE.error(found.points, fit.points) < 2


def test_a_clear_face_is_found_at_every_roll_from_a_quarter_above_the_smallest_size(face, portrait):
    for side in np.geomspace(130, 500, 16).astype(int)[1:]:  # The face is 0.35 of the side: 50 px and more.
        image = Image.fromarray(portrait).resize((side, side * 600 // 512))
        assert all(face.align(image.rotate(degrees)) for degrees in range(-40, 41, 10)), side
