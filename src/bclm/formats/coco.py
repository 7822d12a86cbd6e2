"""Results as COCO keypoints, with each landmark's covariance and visibility as extra fields."""

import json
from collections.abc import Iterable
from typing import Any, TextIO

from bclm.core.scheme import Scheme
from bclm.formats.result import Result
from bclm.model.fit import Fit

_HIDDEN, _VISIBLE = 1, 2


def write_coco(file: TextIO, results: Iterable[Result], scheme: Scheme) -> None:
    """Objects are streamed; only the short list of images is held until the end."""
    images, count = [], 0
    category = {"id": 1, "name": "object", "keypoints": scheme.names, "skeleton": []}
    file.write(f'{{"categories": {json.dumps([category])},\n"annotations": [')
    for image_id, result in enumerate(results, 1):
        images.append(
            {
                "id": image_id,
                "file_name": result.image.as_posix(),
                "width": result.width,
                "height": result.height,
            }
        )
        for fit in result.fits:
            count += 1
            file.write(
                ("," if count > 1 else "") + "\n" + json.dumps({"id": count, "image_id": image_id, **_annotation(fit)})
            )
    file.write(f'],\n"images": {json.dumps(images)}}}\n')


def _annotation(fit: Fit) -> dict[str, Any]:
    flags = [_VISIBLE if visibility >= 0.5 else _HIDDEN for visibility in fit.visibility]
    points = zip(fit.points.round(3).tolist(), flags, strict=True)
    return {
        "category_id": 1,
        "iscrowd": 0,
        "bbox": [round(value, 2) for value in fit.box],
        "area": round(fit.box[2] * fit.box[3], 2),
        "score": round(fit.confidence, 4),
        "num_keypoints": len(flags),
        "keypoints": [value for point, flag in points for value in (*point, flag)],
        "covariances": fit.covariances.round(5).tolist(),
        "visibility": fit.visibility.round(3).tolist(),
    }
