"""A second Krita plugin, which lets the tests call the functions in `commands` from Krita's main loop."""

import faulthandler
import os
import sys
import traceback
from pathlib import Path
from xmlrpc.server import SimpleXMLRPCServer

from krita import Krita

from scumble_krita.qt import QtCore

from . import commands

faulthandler.enable()
sys.excepthook = lambda *error: commands.ERRORS.append("".join(traceback.format_exception(*error)))
server = SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False, allow_none=True, use_builtin_types=True)
server.timeout = 0
server.register_instance(commands)
timer = QtCore.QTimer()
timer.setSingleShot(True)


def handle_request() -> None:
    commands.record_heartbeat()
    if not commands.is_plugin_waiting():
        server.handle_request()
    timer.start(15)


def start_server() -> None:
    timer.start(0)
    Path(os.environ["DRIVER_PORT_FILE"]).write_text(str(server.server_address[1]))


timer.timeout.connect(handle_request)
Krita.instance().notifier().setActive(True)
Krita.instance().notifier().windowCreated.connect(start_server)
