"""Python runs this as it starts. It hands Snakemake, and each job's script, to server.py."""

import json
import os
import socket
import sys

arguments = sys.orig_argv[1:]
if arguments[:2] == ["-m", "snakemake"] or ".snakemake/scripts/" in "".join(arguments[:1]):
    folder = os.getcwd()  # noqa: PTH109
    request = {"arguments": arguments, "folder": folder, "environment": dict(os.environ)}
    server = socket.socket(socket.AF_UNIX)
    server.connect(os.environ["KBRISK_TEST_SERVER"])
    socket.send_fds(server, [b"!"], [0, 1, 2])
    server.sendall(json.dumps(request).encode() + b"\n")
    os._exit(ord(server.recv(1) or b"\1"))
