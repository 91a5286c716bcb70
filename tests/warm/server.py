"""Runs Snakemake and its jobs as forks of one process that has already imported the libraries.

The tests run hundreds of small jobs, and importing would be most of their time. The package itself
is still imported by each, from its workflow's tree. sitecustomize.py is the other end.
"""

import gc
import json
import multiprocessing
import os
import runpy
import socket
import socketserver
import sys
from importlib import import_module
from pathlib import Path

# Not duckdb, which starts threads as it loads. A fork would lack them.
LIBRARIES = """snakemake.cli pandas pyarrow.parquet scipy.stats sklearn.decomposition numba
lightgbm torch torch._dynamo matplotlib.figure gensim.models"""


def run(request, streams):
    """Do what Python does with the arguments `-m MODULE ...` or `SCRIPT`."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    first, *rest = request["arguments"]
    if first == "-m":
        sys.argv, sys.path[0] = rest, request["folder"]
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = [first], str(Path(first).parent)
        runpy.run_path(first, run_name="__main__")


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        _, streams, _, _ = socket.recv_fds(self.request, 1, 3)
        arguments = json.loads(self.rfile.readline()), streams
        process = multiprocessing.get_context("fork").Process(target=run, args=arguments)
        process.start()
        process.join()
        self.wfile.write(bytes([process.exitcode % 256]))


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    parent = os.getppid()

    def service_actions(self):
        super().service_actions()
        if os.getppid() != self.parent:  # the tests have ended
            sys.exit()


if __name__ == "__main__":
    gc.disable()
    for library in LIBRARIES.split():
        import_module(library)
    sys.modules["numba"].njit(lambda: 0)()  # it loads most of itself at the first call
    gc.freeze()
    gc.enable()
    with Server(sys.argv[1], Handler) as server:
        print("ready", flush=True)
        server.serve_forever()
