import subprocess
import sys

import numpy as np
import pytest
from pyarrow.parquet import ParquetFile

from bclm.formats import rows

LAYOUT = rows.Layout(("image",), {"object_id": "%d", "x": "%.3f", "scale": "%.12g"}, ("id",))


@pytest.mark.parametrize("count", [0, 1, 1024, 8192, 8193, 9300])
def test_parquet_keeps_every_row_with_its_gaps(tmp_path, count):
    expected = [
        {"image": f"é{n}", "object_id": n, "x": n / 4 if n % 3 else None, "scale": n / 7, "id": "a" * (n % 5) or None}
        for n in range(count)
    ]
    with rows.row_writer(tmp_path / "out.parquet", LAYOUT) as add:
        for row in expected:
            add((row["image"], row["id"] or ""), np.array([row[name] for name in LAYOUT.numbers], float))
    with ParquetFile(tmp_path / "out.parquet") as file:
        assert file.read().to_pylist() == expected and file.num_row_groups == -(-count // 8192)


def test_writing_parquet_does_not_import_pandas(tmp_path):
    program = "import bclm, sys; bclm.align_files(bclm.load(), bclm.sample_photo(), 'a.parquet'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True).stdout
    assert {"pyarrow", "pandas"} & set(modules.split()) == {"pyarrow"}
