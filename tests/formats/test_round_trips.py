from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import bclm
from tests.formats.test_samples import TARGETS

NAMES = ("tip", "b é", "=base", "a & <b>")
# What each format holds besides points and gaps.
KEEPS = {
    "coco": "names id scale unit accepted",
    "csv": "names id scale unit accepted",
    "excel": "names id scale unit accepted",
    "cvat": "names",
    "deeplabcut": "names",
    "dlib": "names id",
    "labelme": "names",
    "pts": "",
    "tps": "id scale",
    "yolo": "names",
}


@pytest.fixture
def records(tmp_path, random):
    made = []
    for index in range(3):
        Image.new("L", (200, 150), index).save(image := tmp_path / f"Wing {index}.png")
        points = random.uniform(1, 149, (4, 2))
        points[index] = np.nan
        made.append(bclm.Record(image, points, NAMES, f"no. {index}", scale=0.25, unit="mm", accepted=bool(index)))
    return made


@pytest.mark.parametrize("format", KEEPS)
def test_a_format_keeps_what_it_can_hold(records, tmp_path, format):
    bclm.write_annotations(target := tmp_path / TARGETS.get(format, "labels"), records, format)
    for before, after in zip(records, bclm.read_annotations(target), strict=True):
        np.testing.assert_allclose(after.points, before.points, atol=0.5 if format == "dlib" else 1e-2)
        assert format == "pts" or after.image.read_bytes() == before.image.read_bytes()
        for field in KEEPS[format].split():
            assert getattr(after, field) == getattr(before, field), field


def test_convert_says_what_it_could_not_keep(records, tmp_path):
    bclm.write_annotations(tmp_path / "a.json", records)
    assert {"landmark names", "units"} <= set(bclm.convert(tmp_path / "a.json", tmp_path / "a.tps"))
    assert {"fractions of a pixel", "scales"} <= set(bclm.convert(tmp_path / "a.json", tmp_path / "a.xml"))
    assert bclm.convert(tmp_path / "a.json", tmp_path / "a.csv") == []


def test_tps_counts_y_from_the_bottom_and_finds_a_windows_path(tmp_path):
    Image.new("L", (200, 150)).save(tmp_path / "wing.png")
    (tmp_path / "a.tps").write_text("lm=2\n10,5 30\n-1 -1\nimage=C:\\My wings\\WING.PNG\nscale=0,5\n")
    (record,) = bclm.read_annotations(tmp_path / "a.tps")
    np.testing.assert_array_equal(record.points, [[10.5, 120], [np.nan, np.nan]])
    assert (record.image, record.scale) == (tmp_path / "wing.png", 0.5)


def test_rows_of_units_and_totals_are_no_specimens(tmp_path):
    (tmp_path / "a.csv").write_text("id,x1,y1\n,(mm),(mm)\na,1,2\nb,3,4\nTotal,4,6\n")
    assert [record.id for record in bclm.read_annotations(tmp_path / "a.csv")] == ["a", "b"]


def test_xml_entities_are_not_expanded(tmp_path):
    (tmp_path / "a.xml").write_text('<!DOCTYPE d [<!ENTITY a "aaaa">]><dataset><name>&a;</name></dataset>')
    with pytest.raises(bclm.InputError, match=r"a\.xml"):
        bclm.read_annotations(tmp_path / "a.xml")


def test_text_stays_text_in_a_spreadsheet(records, tmp_path):
    bclm.write_annotations(tmp_path / "a.csv", [replace(records[0], id="=1+1")])
    assert ",'=1+1," in (tmp_path / "a.csv").read_text() and bclm.read_annotations(tmp_path / "a.csv")[0].id == "=1+1"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tps", "LM=3\n1 2\n3 4\nID=x\n", r"specimen 1 \(x\): announces 3 points, but 2"),
        ("a.tps", "LM=1\n1 two\n", "line 2: expected a number"),
        ("a.csv", "id,x1,y1\na,1\n", "row 2: 2 cells"),
        ("a.csv", "id;x1;y1\na;1,5;2.5\n", "one decimal mark"),
        ("a.csv", "a,b\n1,2\n", "no row names the coordinates"),
        ("a.json", '{"images": [', "not JSON, or cut off"),
        ("a.xlsx", "text", "a.xlsx"),
    ],
)
def test_a_bad_file_gets_its_place_and_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(bclm.InputError, match=message):
        bclm.read_annotations(tmp_path / name)
