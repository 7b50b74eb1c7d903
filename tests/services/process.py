"""Start a program, wait for it to do something, and stop it."""

import contextlib
import os
import random
import shutil
import socket
import subprocess
import time
import urllib.request

_DIRECT = urllib.request.ProxyHandler({})
# Each xdist worker has ports of its own, so that none takes one whose server is still starting.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_OWN = range(12_000 + _WORKER, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
_PORTS = iter(random.SystemRandom().sample(_OWN, len(_OWN)))


class MissingToolError(Exception):
    """A program that a service needs is not installed."""


def find_tool(*names):
    """The path of the first of these programs that is installed."""
    for name in names:
        if path := shutil.which(name):
            return path
    raise MissingToolError(f"{names[0]} is not installed")


def free_port():
    """A port below the ephemeral range, so that no client takes it while its server restarts."""
    for port in _PORTS:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free")


def fetch(url, headers=None, context=None):
    """The body of a page, as text."""
    opener = urllib.request.build_opener(_DIRECT, urllib.request.HTTPSHandler(context=context))
    with opener.open(urllib.request.Request(url, headers=headers or {}), timeout=20) as response:
        return response.read().decode()


def eventually(condition, seconds=120, explain=str):
    """The first true value of `condition()`. Until then a refused connection counts as false."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if outcome := condition():
                return outcome
        except OSError as error:
            outcome = error
        if time.monotonic() > deadline:
            raise AssertionError(f"still {outcome!r} after {seconds} s\n{explain()}")
        time.sleep(0.1)


class Process:
    """A program whose output goes to `output.log` in its folder. `with` starts and kills it."""

    def __init__(self, folder, command, environment=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.command = [str(word) for word in command]
        self.environment = environment
        self.process = None

    def ready(self):
        raise NotImplementedError

    def start(self):
        with (self.folder / "output.log").open("ab") as output:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            self.until(self.ready)
        except BaseException:
            self.kill()
            raise
        return self

    def until(self, condition, seconds=120):
        """`eventually`, which gives up when the program ends, and shows the end of its output."""

        def while_running():
            assert self.process.poll() is None, f"{self.command[0]} ended\n{self.output[-4000:]}"
            return condition()

        return eventually(while_running, seconds, lambda: self.output[-4000:])

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def output(self):
        return (self.folder / "output.log").read_text(errors="replace")

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()
