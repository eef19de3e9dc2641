#!/usr/bin/python3
"""Stands before virt-ssh-helper, and stalls the connection right after a chosen change.

/run/interrupt/after holds how many changing packets may reach the daemon. The last one is carried
out, but its answer is withheld, and /run/interrupt/done appears.
"""
import os
import struct
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO

AFTER = Path("/run/interrupt/after")
DONE = Path("/run/interrupt/done")
REMOTE_PROGRAM = 0x20008086
# Domains: destroy, autostart, start, undefine, define. Then pools, then volumes and uploads.
CHANGING = {12, 29, 196, 231, 350} | {77, 78, 80, 82} | {93, 94, 208}


def answer(daemon: IO[bytes], stalled: threading.Event) -> None:
    while data := os.read(daemon.fileno(), 65536):
        if not stalled.is_set():
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


def main() -> None:
    helper = subprocess.Popen(["/usr/bin/virt-ssh-helper", *sys.argv[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert helper.stdin and helper.stdout
    stalled = threading.Event()
    threading.Thread(target=answer, args=(helper.stdout, stalled), daemon=True).start()
    while header := sys.stdin.buffer.read(16):
        length, program, _, procedure = struct.unpack(">4I", header)
        packet = header + sys.stdin.buffer.read(length - 16)
        if stalled.is_set():
            continue
        if program == REMOTE_PROGRAM and procedure in CHANGING and AFTER.exists():
            left = int(AFTER.read_text()) - 1
            AFTER.write_text(str(left))
            if left == 0:
                stalled.set()
        helper.stdin.write(packet)
        helper.stdin.flush()
        if stalled.is_set():
            DONE.touch()
    os._exit(0)


main()
