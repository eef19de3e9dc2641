#!/usr/bin/python3
"""Stands before virt-ssh-helper. At the first request to define a domain, the link falls silent
for longer than the controller waits and for less than libvirt does. Then that request arrives."""
import contextlib
import os
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

HELD = Path("/tmp/held")
DELIVERED = Path("/tmp/delivered")
DEFINE = (0x20008086, 1, 350)
SILENCE_SECONDS = 28


def pass_replies(source: int, silent: threading.Event) -> None:
    while (data := os.read(source, 65536)) and not silent.is_set():
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def main() -> None:
    helper = subprocess.Popen(["/usr/bin/virt-ssh-helper", *sys.argv[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert helper.stdin and helper.stdout
    silent = threading.Event()
    threading.Thread(target=pass_replies, args=(helper.stdout.fileno(), silent), daemon=True).start()
    while not silent.is_set() and (header := sys.stdin.buffer.read(16)):
        length, *call = struct.unpack(">4I", header)
        packet = header + sys.stdin.buffer.read(length - 16)
        if tuple(call) == DEFINE and not HELD.exists():
            silent.set()
            HELD.touch()
            time.sleep(SILENCE_SECONDS)
        # On a slow machine, libvirt may have hung up first.
        with contextlib.suppress(BrokenPipeError):
            helper.stdin.write(packet)
            helper.stdin.flush()
    if silent.is_set():
        time.sleep(2)
        DELIVERED.touch()
    helper.kill()


main()
