"""Reading .pth files in the zip and legacy formats."""

import os
import pickle
import shutil
import sys
from collections import OrderedDict

import pytest
import safetensors.torch
import torch

from devtools.helpers import CodeExecutingPickle, create_photo, require_reference_file
from scumble import InputError, Selector, Stylizer
from scumble.runtime.checkpoints import read_state_dict


def save_legacy(value, path):
    torch.save(value, path, _use_new_zipfile_serialization=False)


def test_legacy_files_keep_dtypes_strides_and_shared_storage(tmp_path):
    storage = torch.arange(24.0)
    expected = OrderedDict(
        transposed=storage[4:16].view(3, 4).T,
        tail=storage[20:],
        half=storage.half(),
        scalar=torch.tensor(7),
        empty=torch.zeros(0),
        parameter=torch.nn.Parameter(storage * 2),
    )
    save_legacy(expected, tmp_path / "weights.pth")
    torch.testing.assert_close(read_state_dict(tmp_path / "weights.pth"), expected, rtol=0, atol=0)


def test_a_legacy_model_directory_gives_the_same_result(checkpoints, tmp_path):
    for path in checkpoints["r31"].iterdir():
        save_legacy(read_state_dict(path), tmp_path / path.name)
    legacy, current = (
        Stylizer(directory).paint(create_photo(48, 48), "ink", style_size=64).layer
        for directory in (tmp_path, checkpoints["r31"])
    )
    assert (legacy == current).all()


def test_the_official_encoder_equals_its_safetensors_copy():
    path = require_reference_file("models/linear-style-transfer/vgg_r31.pth")
    expected = safetensors.torch.load_file(path.with_suffix(".safetensors"))
    torch.testing.assert_close(read_state_dict(path), expected, rtol=0, atol=0)


@pytest.mark.parametrize("pickle_index", range(5))
def test_code_is_rejected_in_each_pickle_of_a_legacy_file(tmp_path, pickle_index):
    path, marker = tmp_path / "weights.pth", tmp_path / "executed"
    values = [torch.serialization.MAGIC_NUMBER, torch.serialization.PROTOCOL_VERSION, {}, {}, []]
    values[pickle_index] = CodeExecutingPickle(marker)
    path.write_bytes(b"".join(pickle.dumps(value, 2) for value in values))
    with pytest.raises(pickle.UnpicklingError, match="not allowed"):
        read_state_dict(path)
    assert not marker.exists()
    pickle.loads(pickle.dumps(values[pickle_index], 2))  # the control: without the restriction, it runs
    assert marker.exists()


@pytest.mark.parametrize("save", [torch.save, save_legacy])
def test_a_selection_checkpoint_runs_no_code(tmp_path, monkeypatch, save):
    monkeypatch.setitem(sys.modules, "segment_anything", type("module", (), {"sam_model_registry": {}}))
    save({"weights": CodeExecutingPickle(tmp_path / "executed")}, tmp_path / "sam.pth")
    with pytest.raises(InputError, match="damaged") as raised:
        Selector(tmp_path / "sam.pth").prepare(create_photo())
    assert isinstance(raised.value.__cause__, pickle.UnpicklingError)
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize("save", [torch.save, save_legacy])
@pytest.mark.parametrize("size_fraction", [0, 0.001, 0.5, 0.99999])
def test_a_truncated_file_is_reported_as_damaged(checkpoints, tmp_path, save, size_fraction):
    shutil.copytree(checkpoints["r31"], tmp_path, dirs_exist_ok=True)
    path = tmp_path / "vgg_r31.pth"
    save(read_state_dict(path), path)
    os.truncate(path, int(path.stat().st_size * size_fraction))
    with pytest.raises(InputError, match=r"vgg_r31\.pth is damaged"):
        Stylizer(tmp_path)
