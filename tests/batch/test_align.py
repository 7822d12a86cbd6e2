import errno
import io
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import time
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas
import psutil
import pytest
from PIL import Image

import bclm
from bclm.batch.journal import Journal
from bclm.batch.work import Work
from bclm.images.reading import read_reduced
from tests.corruptions import png_that_claims


def photos(count, folder="photos"):
    Path(folder).mkdir(parents=True)
    small = bclm.read_image(bclm.sample_photo())[::3, ::3]
    for index in range(count):
        Image.fromarray(np.roll(small, index % 40 - 20, axis=1)).save(f"{folder}/{index:04}.jpg")
    return folder


def stopped_after(chunks, monkeypatch, error=KeyboardInterrupt):
    record, count = Journal.record, iter(range(chunks))

    def failing(*arguments):
        if next(count, None) is None:
            raise error
        record(*arguments)

    monkeypatch.setattr(Journal, "record", failing)
    return lambda: monkeypatch.setattr(Journal, "record", record)


def test_all_tables_hold_the_same_rows(run, fit):
    for suffix in ("csv", "jsonl", "parquet"):
        assert run("align", "photo.jpg", "-o", f"out.{suffix}")[0] == 0
    tables = pandas.read_csv("out.csv"), pandas.read_json("out.jsonl", lines=True), pandas.read_parquet("out.parquet")
    for table in tables[1:]:
        pandas.testing.assert_frame_equal(table, tables[0], check_dtype=False, atol=0.06)
    assert tables[0].pose_Ry[0] == pytest.approx(fit.head_pose()[0].yaw, abs=1e-3)
    assert bclm.to_pandas([fit]).x_30[0] == tables[2].x_30[0] and bclm.to_arrow([]).num_rows == 0


def test_every_input_is_accounted_for(run):
    Path(photos(1), "bad.jpg").write_text("no")
    Path("photos/gone.png").symlink_to("nowhere")
    Path("photos/huge.png").write_bytes(png_that_claims(50_000, 50_000))
    Path("photos/loop").symlink_to(".")
    Image.new("L", (90, 90)).save("photos/wall.png")
    status, _, err = run("align", "photos", "-o", "out.csv")
    skipped = pandas.read_csv("out.csv.skipped.csv")
    assert status == 1 and "images: 5, with nothing found: 1, unreadable: 3" in err
    assert skipped.status.tolist() == ["error"] * 3 + ["nothing found"] and "megapixels" in skipped.cause[2]
    assert run("align", "photos/0000.jpg", "-o", "out.csv")[0] == 0 and not Path("out.csv.skipped.csv").exists()


def test_archives_and_lists_are_read_and_their_crops_stay_apart_and_inside(run, tmp_path):
    content, names = (
        Path("photo.jpg").read_bytes(),
        ["a/x.jpg", "b/x.jpg", "../../x.jpg", f"{tmp_path}/x.jpg", "a/x.png"],
    )
    with zipfile.ZipFile("one.zip", "w") as archive:
        for name in names:
            archive.writestr(name, content)
    for path, mode in (("two.tar", "w"), ("three.tar.gz", "w:gz")):
        with tarfile.open(path, mode) as archive:
            for name in [*names, names[0]]:
                (entry := tarfile.TarInfo(name)).size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    Path("list.txt").write_text("\ufeffphoto.jpg\r\n\r\none.zip\r\n")
    before = set(tmp_path.parent.rglob("*"))
    assert run("align", "list.txt", "t*.tar*", "photo.jpg", "--crops", "crops")[0] == 0
    rows = pandas.read_csv("crops/crops.csv")
    assert len(rows) == rows.image.nunique() == rows.crop.nunique() == 18 and rows.x_30.nunique() == 1
    assert all(tmp_path / "crops" in (path, *path.parents) for path in set(tmp_path.parent.rglob("*")) - before)
    assert all(bclm.read_image(path).shape == (112, 112, 3) for path in rows.crop)


@pytest.mark.parametrize("keep", [0.5, 0.7])
def test_a_cut_off_tar_gives_what_it_has_and_says_so(run, keep):
    with tarfile.open("a.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for name in ("a.jpg", "b.jpg"):
            archive.add("photo.jpg", name)
        length = archive.offset
    os.truncate("a.tar", int(length * keep))
    status, out, err = run("align", "a.tar")
    assert status == 1 and "a.tar: the archive is damaged" in err and "a.tar/a.jpg" in out


def test_crops_are_filtered_and_rows_give_their_padding(run, portrait):
    Image.fromarray(portrait[:, :330]).save("edge.png")
    Image.fromarray(portrait[::4, ::4]).save("small.png")
    assert run("align", ".", "--crops", "crops", "--crop-min-size", 80, "--template", "dlib")[0] == 0
    rows = pandas.read_csv("crops/crops.csv")
    assert rows.crop.isna().tolist() == [False, False, True] and rows.crop_padded[0] > 0.05 and rows.crop_padded[1] == 0
    assert run("align", ".", "--crops", "crops", "--crop-min-size", 80, "--template", "dlib")[0] == 0
    status, _, err = run("align", ".", "--crops", "crops")
    assert status == 1 and "exists with other content" in err and bclm.read_image(rows.crop[0]).shape[0] == 150


@pytest.mark.parametrize(
    "text",
    ["image,x,y,width,height\nphoto.jpg,170,150,180,190\n", "Boxes\nFile;X1;Y1;X2;Y2\n./photo.jpg;170,0;150;350;340\n"],
)
def test_another_detectors_boxes_are_used(run, face, portrait, text):
    Path("boxes.csv").write_text(text)
    shutil.copy("photo.jpg", "unboxed.jpg")
    assert run("align", ".", "--boxes", "boxes.csv", "-o", "out.csv")[0] == 0
    (record,) = bclm.read_annotations("out.csv")
    np.testing.assert_allclose(record.points, face.align(portrait, [(170, 150, 180, 190)])[0].points, atol=1e-2)
    assert "unboxed.jpg,no box" in Path("out.csv.skipped.csv").read_text()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_reduced_jpeg_lies_where_it_says(orientation):
    image, exif = np.zeros((403, 325), np.uint8), Image.Exif()
    image[101:160, 50:95], exif[274] = 255, orientation
    Image.fromarray(image).save(buffer := io.BytesIO(), "JPEG", exif=exif, quality=98)
    full, small = (read_reduced(buffer.getvalue(), "", lambda _, most=most: most) for most in (1, 9))
    places = [np.array([m["m10"], m["m01"]]) / m["m00"] for m in (cv2.moments(each.image) for each in (full, small))]
    assert (small.reduction, small.size) == (8, full.size)
    np.testing.assert_allclose(8 * places[1] + small.shift, places[0], atol=0.3)


def test_large_and_small_faces_in_a_large_jpeg_get_the_full_images_fits(run, face, portrait, fit):
    image = np.full((3001, 4003, 3), 128, np.uint8)
    image[:2400, :2048], image[2600:2900, 3000:3256] = cv2.resize(portrait, None, fx=4, fy=4), portrait[::2, ::2]
    Image.fromarray(image).save("large.jpg", quality=92)
    assert run("align", "large.jpg", "-o", "out.json")[0] == 0
    pairs = list(zip(bclm.read_annotations("out.json"), face.align("large.jpg"), strict=True))
    truths = (fit.points + 0.5) * 4 - 0.5, fit.points / 2 + (3000, 2600)
    for (reduced, full), truth in zip(pairs, truths, strict=True):
        assert face.scheme.error(reduced.points, truth) < face.scheme.error(full.points, truth) + 1


def test_an_annotation_file_keeps_its_order_ids_and_scales_and_loses_no_specimen(run, fit):
    Image.new("L", (90, 90)).save("wall.png")
    Path("in.tps").write_text(
        "".join(
            f"LM=0\nIMAGE={name}\nID=n{n}\nSCALE=0.{n + 1}\n"
            for n, name in enumerate(["wall.png", "photo.jpg", "gone.jpg"])
        )
    )
    assert run("align", "in.tps", "-o", "out.tps")[0] == 1
    records = bclm.read_annotations("out.tps")
    assert [(r.id, r.scale, r.labelled.sum(), r.accepted) for r in records] == [
        ("n0", 0.1, 0, False),
        ("n1", 0.2, 68, False),
        ("n2", 0.3, 0, False),
    ]
    np.testing.assert_allclose(records[1].points, fit.points, atol=1e-2)


def test_only_predictions_that_are_made_again_are_replaced(run):
    shutil.copy("photo.jpg", "other.jpg")
    for name in ("out.csv", "out.parquet", "out.tps"):
        assert [
            run("align", *inputs.split(), "-o", name)[0] for inputs in ("photo.jpg", "other.jpg photo.jpg", "photo.jpg")
        ] == [0, 0, 1]
    lines = Path("out.tps").read_text().splitlines()
    Path("out.tps").write_text(corrected := "\n".join([lines[0], "5 5", *lines[2:]]))
    status, _, err = run("align", "other.jpg", "photo.jpg", "-o", "out.tps")
    assert status == 1 and "--overwrite" in err and Path("out.tps").read_text() == corrected
    assert [record.accepted for record in bclm.read_annotations("out.tps")] == [True, False]
    assert run("align", "photo.jpg", "-o", "out.tps", "--overwrite")[0] == 0


def test_a_job_resumes_after_a_full_disk_and_refuses_other_options(run, monkeypatch):
    job = ("align", photos(60), "-j", 1, "--crops", "crops", "-o")
    assert run(*job, "whole.csv")[0] == 0
    restore = stopped_after(2, monkeypatch, OSError(errno.ENOSPC, "No space left on device"))
    assert "No space left" in run(*job, "out.csv")[2] and not Path("out.csv").exists()
    restore()
    for other in (("-m", "paper"), ("--min-size", 30), ("--template", "dlib")):
        assert "another model or other options" in run(*job, "out.csv", *other)[2]
    work, done = Work.__call__, []
    monkeypatch.setattr(Work, "__call__", lambda self, chunk: done.extend(chunk) or work(self, chunk))
    assert run(*job, "out.csv")[0] == 0 and len(done) == 12
    assert Path("out.csv").read_text() == Path("whole.csv").read_text() and not Path("out.csv.job").exists()


def test_a_photo_that_changed_meanwhile_is_done_again(run, monkeypatch):
    restore = stopped_after(1, monkeypatch)
    run("align", photos(30), "-o", "out.csv")
    restore()
    Image.new("L", (90, 90)).save("photos/0003.jpg")
    assert (
        Path("out.csv.job").exists()
        and run("align", "photos", "-o", "out.csv")[0] == 0
        and len(pandas.read_csv("out.csv")) == 29
    )


def test_a_job_of_format_1_still_resumes(run):
    stored = Path(__file__).parents[1] / "stored"
    for path in sorted(Path(photos(30)).iterdir()):
        path.write_bytes(b"x")  # Were they read, they would be errors.
        os.utime(path, ns=(0, 0))
    with closing(sqlite3.connect("out.csv.job")) as database:
        database.executescript((stored / "job1.sql").read_text())
    run("align", "photos", "-m", stored / "model1.bclm", "-o", "out.csv")
    assert pandas.read_csv("out.csv").x_0.tolist() == list(range(24))


def test_killed_jobs_give_the_rows_of_an_unbroken_one(run):
    command = [sys.executable, "-m", "bclm", "align", photos(1500), "-j", "2", "-o", "out.csv"]
    assert run("align", "photos", "-j", 1, "-o", "whole.csv")[0] == 0
    for wait in (0.1, 1.0):
        process = subprocess.Popen(command)
        while not list(Path().glob(".*.partial.csv")) or not Path("out.csv.job-wal").exists():
            time.sleep(0.01)
        time.sleep(wait)
        process.kill()
        process.wait()
    subprocess.run(command, check=True)
    assert Path("out.csv").read_text() == Path("whole.csv").read_text() and not list(Path().glob(".*"))


def with_fatal_expert(model, once):
    """It kills any worker that meets a black crop: always, or the first time."""
    parent, marker = os.getpid(), str(Path("died").absolute())

    class Fatal:
        def look(self, crop, points):
            if os.getpid() == parent:
                time.sleep(0.05)  # so that the workers are ready before the black one comes
            elif not crop.any() and not (once and Path(marker).exists()):
                Path(marker).touch()
                psutil.Process().kill()
            return self

        def evidence(self, points, window):
            return bclm.Evidence.none(len(points))

    return replace(model.with_experts(Fatal()), recrops=0)


def boxed_photos(count):
    Image.new("L", (170, 200)).save(f"{photos(count)}/{count - 5:04}.jpg")
    Path("boxes.csv").write_text("image,x,y,w,h\n" + "".join(f"{n:04}.jpg,55,50,60,60\n" for n in range(count)))


def test_an_image_that_kills_its_worker_is_an_error_and_stops_nothing(run, face):
    boxed_photos(600)
    summary = bclm.align_files(with_fatal_expert(face, once=False), "photos", "out.csv", boxes="boxes.csv", workers=2)
    assert (summary.objects, summary.failed) == (599, 1) and "0595.jpg: reading it crashed" in summary.errors[0]


def test_ray_gives_the_same_rows_although_a_worker_is_killed(run, face):
    boxed_photos(100)
    bclm.align_files(with_fatal_expert(face, once=True), "photos", "ray.csv", boxes="boxes.csv", ray="local", workers=2)
    bclm.align_files(replace(face, recrops=0), "photos", "here.csv", boxes="boxes.csv", workers=1)
    assert Path("died").exists() and Path("ray.csv").read_text() == Path("here.csv").read_text()
