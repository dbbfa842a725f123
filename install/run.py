"""Set scumble up, or run a program from its private environment. Needs only Python, and is safe to repeat.

python install/run.py                  the environment, and the plugin for each editor found
python install/run.py scumble --help
python install/run.py pytest
"""

# This file must parse under every Python from 2.7 on, so it has no annotations and no f-strings.
import os
import sys

if sys.version_info < (3, 15):
    sys.exit(
        "scumble needs Python 3.15 or later, but %s is Python %s. Nothing was changed.\n"
        "Get it from https://www.python.org/downloads/ and run this command again with it: %s %s"
        % (
            sys.executable,
            sys.version.split()[0],
            "py -3.15" if os.name == "nt" else "python3.15",
            " ".join(sys.argv),
        )
    )

if __name__ == "__main__":
    import pathlib

    # The installer shares code that needs only the standard library with the packages that it installs.
    sys.path[:0] = [
        str(pathlib.Path(__file__).resolve().parent.parent / name) for name in ("install", "server", "shared")
    ]
    from installer import run_program

    if sys.argv[1:] and sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    run_program(sys.argv[1:])
