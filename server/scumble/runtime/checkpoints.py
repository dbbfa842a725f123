"""Reading a state dict from a .pth file without running any code that it names."""

import io
import pickle
import struct
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from scumble_client.errors import InputError

from .load_errors import check_readable, translate_load_errors

ZIP_SIGNATURE = b"PK\x03\x04"
STORAGE_DTYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class StorageReference(NamedTuple):
    key: str
    offset: int  # in elements; not 0 for the storage views that torch 0.4 and earlier saved


class TensorRecord(NamedTuple):
    storage: StorageReference
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class StateDictUnpickler(pickle.Unpickler):
    """Admits only OrderedDict and tensors. Tensors become records, so a pickle can call nothing in torch."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, encoding="utf-8")  # for the strings that Python 2 wrote
        self.storage_dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: TensorRecord(*arguments[:4])  # the rest is autograd state
            case "torch._utils", "_rebuild_parameter":
                return lambda record, *_: record
            case "torch" | "torch.cuda", _ if name in STORAGE_DTYPES:
                return STORAGE_DTYPES[name]
        raise pickle.UnpicklingError(f"{module}.{name} is not allowed in a state dict")

    def persistent_load(self, persistent_id: Any) -> StorageReference:
        _kind, dtype, key, _device, _element_count, view = persistent_id
        self.storage_dtypes[key] = dtype
        return StorageReference(key, view[1] if view else 0)


def read_storage(file: BinaryIO, dtype: torch.dtype) -> Tensor:
    (element_count,) = struct.unpack("<Q", file.read(8))
    data = bytearray(file.read(element_count * dtype.itemsize))
    if len(data) != element_count * dtype.itemsize:
        raise EOFError(f"a storage of {element_count} elements is truncated")
    return torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)


def read_legacy_state_dict(content: bytes) -> dict[str, Tensor]:
    """Parse the format of torch 1.5 and earlier: five pickles, then each storage's length and elements."""
    file = io.BytesIO(content)  # unlike a real file, it never allocates the length that a damaged field gives
    magic_number, version, _system_info = (StateDictUnpickler(file).load() for _ in range(3))
    if (magic_number, version) != (torch.serialization.MAGIC_NUMBER, torch.serialization.PROTOCOL_VERSION):
        raise pickle.UnpicklingError("the header is not that of a torch checkpoint")
    unpickler = StateDictUnpickler(file)
    records: dict[str, TensorRecord] = unpickler.load()
    storage_keys = StateDictUnpickler(file).load()
    storages = {key: read_storage(file, unpickler.storage_dtypes[key]) for key in storage_keys}
    return {
        name: storages[storage.key].as_strided(shape, strides, storage.offset + offset)
        for name, (storage, offset, shape, strides) in records.items()
    }


def read_state_dict(path: Path) -> dict[str, Tensor]:
    """`torch.load` refuses `weights_only` for any format but zip, and is unsafe without it."""
    with path.open("rb") as file:
        signature = file.read(len(ZIP_SIGNATURE))
    if signature == ZIP_SIGNATURE:
        return torch.load(path, map_location="cpu", weights_only=True)
    return read_legacy_state_dict(path.read_bytes())


def load_weights(module: nn.Module, path: Path) -> None:
    """Load a .pth or safetensors file into `module`. Its keys must match exactly."""
    if not path.is_file():
        raise InputError("bad_model", f"The model directory {path.parent} has no {path.name}.")
    with translate_load_errors(path, "the checkpoint that its name indicates"):
        check_readable(path)
        weights = read_state_dict(path) if path.suffix == ".pth" else safetensors.torch.load_file(path)
        module.load_state_dict(weights)
