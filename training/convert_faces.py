"""Write the face detector as ONNX, from the YuNet weights that its authors publish in the package `yuface`.

pip download yuface==2023.5.1 --no-deps --python-version 3.10 --only-binary :all:
python -m training.convert_faces yuface-*.whl server/scumble/data/faces.onnx

The weights are arrays in that wheel's shared library, so this runs only on x86-64 Linux.
"""

import ctypes
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import onnx
import typer
from onnx import helper, numpy_helper

type ArrayReader = Callable[[str, int], np.ndarray]  # (symbol, length) -> float32 vector

# The output channels of each backbone stage's two separable convolutions.
STAGE_CHANNELS = {1: (16, 32), 2: (32, 64), 3: (64, 64), 4: (64, 64), 5: (64, 64)}
NECK_CHANNELS = 64
HEAD_CHANNELS = {"cls": 1, "obj": 1, "bbox": 4}  # the landmark head is omitted


class GraphBuilder:
    def __init__(self, read_array: ArrayReader) -> None:
        self.read_array = read_array
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add_constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def add_node(self, operator: str, *inputs: str, **attributes: object) -> str:
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], None, None, None, None, **attributes))
        return output

    def add_convolution(self, source: str, weight: np.ndarray, bias: np.ndarray, **attributes: object) -> str:
        side, parameters = weight.shape[2], map(self.add_constant, (weight, bias))
        return self.add_node(
            "Conv", source, *parameters, kernel_shape=[side] * 2, pads=[side // 2] * 4, **attributes
        )

    def add_pooling(self, source: str) -> str:
        return self.add_node("MaxPool", source, kernel_shape=[2, 2], strides=[2, 2])

    def add_stem(self, source: str) -> str:
        # The library stores each filter as 3x3 BGR pixels, padded to 32 values.
        filters = self.read_array("backbone__model0_pw_weight", 16 * 32).reshape(16, 32)[:, :27]
        weight = filters.reshape(16, 3, 3, 3).transpose(0, 3, 1, 2)[:, ::-1]
        bias = self.read_array("backbone__model0_pw_bias", 16)
        return self.add_node("Relu", self.add_convolution(source, weight, bias, strides=[2, 2]))

    def add_separable(self, source: str, input_channels: int, channels_by_name: dict[str, int]) -> str:
        """Add a 1x1 and a depthwise 3x3 convolution, whose output concatenates those of the named layers."""

        def read_rows(suffix: str, shape: tuple[int, ...]) -> np.ndarray:
            """Return every layer's array, with the channels along the axis where `shape` is -1."""
            arrays = (
                self.read_array(f"{name}_{suffix}", -channels * int(np.prod(shape))).reshape(shape)
                for name, channels in channels_by_name.items()
            )
            return np.concatenate(list(arrays), shape.index(-1))

        pointwise = read_rows("pw_weight", (-1, input_channels, 1, 1))
        depthwise = read_rows("dw_weight", (1, 3, 3, -1)).transpose(3, 0, 1, 2)
        mixed = self.add_convolution(source, pointwise, read_rows("pw_bias", (-1,)))
        return self.add_convolution(mixed, depthwise, read_rows("dw_bias", (-1,)), group=len(depthwise))

    def add_block(self, source: str, name: str, input_channels: int, channels: int) -> str:
        return self.add_node("Relu", self.add_separable(source, input_channels, {name: channels}))


def build_detector(read_array: ArrayReader) -> onnx.ModelProto:
    """Return the network that `scumble.analysis.face_network` describes."""
    graph, channels, levels = GraphBuilder(read_array), 16, []
    features = graph.add_block(graph.add_stem("image"), "backbone__model0_dp", channels, channels)
    for stage, stage_channels in STAGE_CHANNELS.items():
        features = features if stage == 2 else graph.add_pooling(features)
        for index, output_channels in enumerate(stage_channels, 1):
            name = f"backbone__model{stage}_dp{index}"
            features, channels = graph.add_block(features, name, channels, output_channels), output_channels
        levels.append(features)

    scales = graph.add_constant(np.array([1, 1, 2, 2], np.float32))
    outputs: list[onnx.ValueInfoProto] = []
    for level, lateral in reversed(list(enumerate(levels[-3:]))):
        if outputs:
            upsampled = graph.add_node("Resize", features, "", scales, mode="nearest")
            lateral = graph.add_node("Add", lateral, upsampled)
        features = graph.add_block(lateral, f"neck__lateral_convs__{level}", NECK_CHANNELS, NECK_CHANNELS)
        heads = {f"bbox_head__multi_level_{name}__{level}": count for name, count in HEAD_CHANNELS.items()}
        graph.add_separable(features, NECK_CHANNELS, heads)
        graph.nodes[-1].output[0] = name = f"stride{8 << level}"
        shape = 1, sum(heads.values()), f"rows{level}", f"columns{level}"
        outputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))

    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, "height", "width"])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "yunet", [image], outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    onnx.checker.check_model(model, full_check=True)
    return model


def main(
    wheel_path: Annotated[Path, typer.Argument(help="yuface 2023.5.1 for x86-64 Linux.")],
    output_path: Annotated[Path, typer.Argument(help="The ONNX file to write.")],
) -> None:
    with TemporaryDirectory() as directory, zipfile.ZipFile(wheel_path) as wheel:
        wheel.extractall(directory)
        library = ctypes.CDLL(f"{directory}/yuface/libfacedetection.so")
        model = build_detector(
            lambda symbol, length: np.array((ctypes.c_float * length).in_dll(library, symbol))
        )
    onnx.save(model, output_path)


if __name__ == "__main__":
    typer.run(main)
