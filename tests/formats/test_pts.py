import numpy as np
import pytest

import bclm

CLEAN = "version: 1\nn_points: 2\n{\n1.5 2\n30 40.25\n}\n"


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("300vw_000731", 68, (354.326810, 277.170196)),
        ("image_0010", 68, (611.284152, 272.773913)),
        ("tongue", 19, (324.77, 673.85)),
    ],
)
def test_real_files_are_counted_from_one(data, name, count, first):
    (record,) = bclm.read_annotations(data / f"formats/pts/{name}.pts")
    assert record.points.shape == (count, 2)
    np.testing.assert_allclose(record.points[0] + 1, first)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n").upper(),
        "2024 study\n" + CLEAN.replace(".", ","),
        "1.5\t2\n30\t40.25",
        "x,y\n1.5, 2\n30,40.25\n",
        "1,5;2\n30;40,25\n",
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, text):
    (tmp_path / "Photo.PTS").write_bytes(text.encode())
    (tmp_path / "photo.JPG").touch()
    (record,) = bclm.read_annotations(tmp_path)
    assert record.points.tolist() == [[0.5, 1], [29, 39.25]] and record.image == tmp_path / "photo.JPG"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no points"),
        (CLEAN[:-6], "cut off"),
        (CLEAN.replace("2\n{", "3\n{"), "n_points is 3"),
        (CLEAN.replace("30", "3o"), "line 5"),
        ("1,5,2,5", "line 1"),
    ],
)
def test_bad_files_name_their_fault(tmp_path, text, cause):
    (tmp_path / "a.pts").write_text(text)
    with pytest.raises(bclm.InputError, match=f"a.pts.*{cause}"):
        bclm.read_annotations(tmp_path / "a.pts")
