from collections import Counter

from tests.corruptions import outcomes


def test_a_damaged_file_is_read_or_refused_by_name(tmp_path):
    counts = Counter(outcomes(tmp_path, 460, seed=0))
    assert counts.total() == 460 and min(counts.values()) > 40 and len(counts) == 2
