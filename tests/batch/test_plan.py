from pathlib import Path

import pytest

from .helpers import read_files


@pytest.mark.parametrize("output_directory", ["in", "in/sub/..", "link"])
@pytest.mark.parametrize("input_path", ["in", "in/a.png"])
def test_inputs_are_never_overwritten(run_batch, input_path, output_directory):
    Path("link").symlink_to("in")
    original_files = read_files("in")
    result = run_batch("-o", output_directory, "--overwrite", inputs=[input_path])
    assert result.exit_code == 2
    assert "one of the inputs" in result.stderr
    assert read_files("in") == original_files


def test_shards_partition_the_jobs(run_batch):
    counts = [run_batch("--shard", shard).counts for shard in ("1/2", "2/2", "1/1", "4/4")]
    assert counts == [(2, 0, 0), (1, 0, 0), (0, 3, 0), (0, 0, 0)]


@pytest.mark.parametrize("shard", ["0/2", "3/2", "half"])
def test_an_invalid_shard_is_rejected(run_batch, shard):
    assert run_batch("--shard", shard).exit_code == 2
