import os
import signal
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pandas
import pytest
from PIL import Image

import bclm
from bclm.video.movie import movie_writer
from bclm.video.sources import Video


@pytest.fixture(scope="module")
def small(portrait):
    return np.ascontiguousarray(portrait[::2, ::2])


def film(path, frames, times=None):
    with movie_writer(Path(path)) as add:
        for index, frame in enumerate(frames):
            add(frame, times[index] if times else index / 25)


def test_the_csv_has_openfaces_columns_and_a_row_for_every_frame(run, small, face):
    film("a.mp4", [small] * 3 + [0 * small] * 2)
    assert run("track", "a.mp4", "-o", "a.csv", "--draw", "drawn.mp4", "--smooth")[0] == 0
    rows = pandas.read_csv("a.csv")
    assert list(rows)[:6] == ["frame", "face_id", "timestamp", "confidence", "success", "pose_Tx"]
    assert rows[["frame", "success", "timestamp"]].T.to_numpy().tolist() == [
        [1, 2, 3, 4, 5],
        [1, 1, 1, 0, 0],
        [0, 0.04, 0.08, 0.12, 0.16],
    ]
    assert np.abs(bclm.read_annotations("a.csv")[0].points - face.align(small)[0].points).mean() < 1
    assert len(rows.filter(like="pose_").columns) == 6 and Path("a.blinks.csv").exists()
    assert len(list(Video("drawn.mp4").frames())) == 5
    assert run("track", "a.mp4", "-o", "a.csv", "--draw", "drawn.mp4", "--spaced")[
        0
    ] == 0 and " x_0" in pandas.read_csv("a.csv")


def test_a_phones_video_is_upright_and_keeps_its_uneven_times(run, small):
    times = [0, 0.03, 0.1, 0.11, 0.3]
    film("plain.mp4", [np.ascontiguousarray(np.rot90(small))] * 5, times)
    content = bytearray(Path("plain.mp4").read_bytes())
    matrix = content.index(b"tkhd") + 44  # as a phone held upright writes it: turn a quarter clockwise to show
    content[matrix : matrix + 20] = np.array([0, 65536, 0, -65536, 0], ">i4").tobytes()
    Path("phone.mp4").write_bytes(content)
    frames = list(Video("phone.mp4", colour=True).frames())
    assert [frame.time for frame in frames] == pytest.approx(times, abs=1e-4)
    assert np.abs(frames[0].colour - small.astype(int)).mean() < 8


def test_several_videos_and_numbered_frames_go_to_a_folder(run, small):
    film("a.mp4", [small] * 2)
    Path("frames").mkdir()
    for number in (9, 10):
        Image.fromarray(small if number == 9 else 0 * small).save(f"frames/{number}.png")
    assert run("track", "a.mp4", "frames", "-o", "out", "--format", "parquet", "--fps", 10)[0] == 0
    assert pandas.read_parquet("out/frames.parquet")[["timestamp", "success"]].to_numpy().tolist() == [[0, 1], [0.1, 0]]
    assert len(pandas.read_parquet("out/a.parquet")) == 2


def test_a_camera_is_read_until_it_stops(run, small, monkeypatch):
    pictures = iter([small[..., ::-1].copy()] * 3)
    camera = SimpleNamespace(read=lambda: (True, next(pictures, None)), release=lambda: None)
    monkeypatch.setattr("cv2.VideoCapture", lambda index: camera)
    status, out, err = run("track", "0")
    assert (status, len(out.splitlines())) == (1, 4) and "camera 0: stopped" in err


def test_a_cut_off_file_keeps_its_rows(run, small):
    film("whole.mkv", [np.roll(small, n, axis=1) + np.uint8(n % 2) for n in range(80)])
    Path("cut.mkv").write_bytes((content := Path("whole.mkv").read_bytes())[: len(content) * 3 // 4])
    status, _, err = run("track", "cut.mkv", "-o", "cut.csv")
    assert status == 1 and "cut off after" in err and 10 < len(pandas.read_csv("cut.csv")) < 80


def test_ctrl_c_keeps_every_finished_row(run, small, monkeypatch):
    film("a.mp4", [small] * 30)
    sightings = bclm.Tracker.sightings

    def interrupted(tracker, frame, time):
        if time > 0.38:
            os.kill(os.getpid(), signal.SIGINT)
        return sightings(tracker, frame, time)

    monkeypatch.setattr(bclm.Tracker, "sightings", interrupted)
    status, _, err = run("track", "a.mp4", "-o", "a.parquet", "--smooth")
    assert status == 130 and "interrupted" in err and len(pandas.read_parquet("a.parquet")) == 11


def test_mistakes_get_a_message_and_lose_nothing(run, small):
    film("a.mp4", [small])
    Path("notes.csv").write_text("frame,face_id\n1,2\n")
    with av.open("sound.wav", "w") as sound:
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 99), np.int16), "s16", "mono")
        frame.sample_rate, frame.time_base = 8000, Fraction(1, 8000)
        sound.mux(sound.add_stream("pcm_s16le", 8000).encode(frame))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for arguments, message in [
        ("a.mp4 -o notes.csv", "not an earlier result"),
        ("a.mp4 --draw a.mp4", "is one of the inputs"),
        ("notes.csv -o out.csv", "notes.csv: not a video"),
        ("sound.wav -o out.csv", "holds no video"),
        ("gone.mp4 -o out.csv", "no such file"),
    ]:
        status, _, err = run("track", *arguments.split())
        assert status == 1 and message in err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_the_blinks_of_a_real_clip_are_listed(run, data):
    assert run("track", data / "video/franck.mp4", "-o", "a.csv")[0] == 0
    rows, blinks = pandas.read_csv("a.csv"), pandas.read_csv("a.blinks.csv")
    assert (
        rows.success.mean() > 0.95
        and rows.face_id.max() == 0
        and 30 < len(blinks) < 120
        and blinks.duration.median() < 0.5
    )
