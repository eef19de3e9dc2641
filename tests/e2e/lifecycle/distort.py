#!/usr/bin/python3
"""Stands in for virt-ssh-helper, and distorts the real daemon's packets as /run/distortion says."""

import struct
import subprocess
import sys
from pathlib import Path

HEADER = 24
LIST_POOLS = 281
LARGEST_PACKET = 32 << 20


def send(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def framed(packet: bytes) -> bytes:
    return struct.pack(">I", len(packet) + 4) + packet


def distorted(packet: bytes, how: str) -> bytes:
    header = packet[:HEADER]
    lists_pools = struct.unpack(">6I", header)[2] == LIST_POOLS
    if how == "text":
        return b"This is not libvirt.\n"
    if how == "huge-packet":
        return b"\xff" * 4 + bytes(LARGEST_PACKET)
    if how == "huge-list" and lists_pools:
        # A million pools, each with no name and the nil UUID.
        return framed(header + struct.pack(">I", 1_000_000) + bytes(20_000_000))
    if how == "aarch64":
        return framed(packet.replace(b" <arch>x86_64", b"<arch>aarch64"))
    return framed(packet)


def main() -> None:
    how = Path("/run/distortion").read_text()
    helper = subprocess.Popen(["/usr/bin/virt-ssh-helper", *sys.argv[1:]], stdout=subprocess.PIPE)
    assert helper.stdout is not None
    try:
        while length := helper.stdout.read(4):
            send(distorted(helper.stdout.read(struct.unpack(">I", length)[0] - 4), how))
    finally:
        helper.kill()


main()
