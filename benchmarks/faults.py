"""Kill a batch during writes, and run one on full disks. Linux only; it mounts a tmpfs, so run it as:

unshare --map-root-user --mount python -m benchmarks.faults
"""

import os
import subprocess
import tempfile
from pathlib import Path

import typer

from devtools.benchmarking import COMMAND, create_benchmark_photo, run_benchmark_server
from scumble.batch.manifest import MANIFEST_DIRECTORY_NAME
from scumble.core.image import Image
from scumble.io.images import write_image

IMAGE_COUNT = 20
DISK_KILOBYTES = (4, 300, 2000, 7000)
FAST_FLAGS = ["--style", "ink", "--style-size", "64", "--stroke-scale", "4"]

type Outputs = dict[str, bytes]  # contents by file name


def read_outputs(directory: Path) -> Outputs:
    return {path.name: path.read_bytes() for path in directory.glob("*") if path.is_file()}


def count_corrupt_outputs(directory: Path, expected: Outputs) -> int:
    return sum(content != expected.get(name) for name, content in read_outputs(directory).items())


def has_partial_output(directory: Path) -> bool:
    try:
        return any(
            entry.name.endswith("partial") and entry.stat().st_size > 1000
            for entry in os.scandir(directory / MANIFEST_DIRECTORY_NAME)
        )
    except OSError:
        return False


def start_batch(command: list[str], output_directory: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*command, "-o", str(output_directory)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def report_kills(command: list[str], directory: Path, expected: Outputs) -> None:
    kill_count = corrupt_count = 0
    for completed_count in range(IMAGE_COUNT):
        process = start_batch(command, directory)
        while process.poll() is None and not (
            len(list(directory.glob("*.png"))) >= completed_count and has_partial_output(directory)
        ):
            pass  # a sleep could miss the write
        process.kill()
        process.wait()
        kill_count += has_partial_output(directory)
        corrupt_count += count_corrupt_outputs(directory, expected)
        for path in (directory / MANIFEST_DIRECTORY_NAME).glob(".*.partial"):
            path.write_bytes(b"")  # so that `has_partial_output` does not attribute it to the next run
    start_batch(command, directory).wait()
    is_finished = read_outputs(directory) == expected and not list(directory.rglob("*.partial"))
    print(f"{kill_count} kills during a write: {corrupt_count} corrupt; a rerun finished: {is_finished}")


def report_full_disks(command: list[str], mount_point: Path, expected: Outputs) -> None:
    mount_point.mkdir()
    for kilobytes in DISK_KILOBYTES:
        subprocess.check_call(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "none", mount_point])
        exit_code = start_batch(command, mount_point).wait()
        written_count = len(read_outputs(mount_point))
        corrupt_count = count_corrupt_outputs(mount_point, expected)
        subprocess.check_call(["mount", "-o", "remount,size=100m", mount_point])
        is_finished = start_batch(command, mount_point).wait() == 0 and read_outputs(mount_point) == expected
        subprocess.check_call(["umount", mount_point])
        print(
            f"{kilobytes} kB: exit {exit_code}, {written_count} written, {corrupt_count} corrupt; "
            f"a rerun finished: {is_finished}"
        )


def main() -> None:
    with run_benchmark_server("auto") as client, tempfile.TemporaryDirectory() as directory:
        input_directory, reference_directory = Path(directory, "input"), Path(directory, "reference")
        input_directory.mkdir()
        for index in range(IMAGE_COUNT):
            write_image(input_directory / f"{index}.png", Image(create_benchmark_photo(0.5, index)))
        command = [*COMMAND, "batch", str(input_directory), *FAST_FLAGS, "--server", client.url]
        start_batch(command, reference_directory).wait()
        expected = read_outputs(reference_directory)
        report_kills(command, Path(directory, "killed"), expected)
        report_full_disks(command, Path(directory, "disk"), expected)


if __name__ == "__main__":
    typer.run(main)
