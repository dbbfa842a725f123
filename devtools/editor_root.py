"""Running an editor from the Debian chroot that .ci/editors installs, or else from the host."""

import json
import os
import shutil
import tempfile
from pathlib import Path

ROOT = Path(os.environ.get("SCUMBLE_EDITOR_ROOT", "/var/tmp/scumble-debian-13"))
# pivot_root, because GIMP 3.2 loads its icons through bwrap, which cannot start in a plain chroot.
ENTER_SCRIPT = """
root=$0 temporary_directory=$1
shift
mount --bind "$root" "$root"
for directory in /proc /sys /dev "$temporary_directory"; do
    mkdir -p "$root$directory" "$root/host"
    mount --rbind "$directory" "$root$directory"
done
cd "$root"
/usr/sbin/pivot_root . host
cd "$HOME"
exec "$@"
"""


def is_in_chroot(program: str) -> bool:
    """Return whether `program` is run from ROOT, which requires root privileges."""
    return (
        (ROOT / "installed-packages").exists() and (ROOT / "usr/bin" / program).exists() and not os.geteuid()
    )


def find_command(program: str) -> list[str]:
    """Return the command that runs `program`, or [] if it is missing. The mounts are private to it."""
    if is_in_chroot(program):
        return ["unshare", "--mount", "sh", "-ec", ENTER_SCRIPT, str(ROOT), tempfile.gettempdir(), program]
    path = shutil.which(program)
    return [path] if path else []


def redirect_launcher_to_host(home: Path) -> None:
    """Make a plugin in the chroot start its server on the host, which is mounted at /host."""
    path = home / ".local/share/scumble/launcher.json"
    launcher = json.loads(path.read_bytes())
    launcher["command"] = ["/usr/sbin/chroot", "/host", *launcher["command"]]
    path.write_text(json.dumps(launcher))
