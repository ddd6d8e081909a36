#!/usr/bin/python3
"""Usage: tag_kernel.py VMLINUZ VMLINUX

Unpacks a kernel that GCC built, and marks pointers in its BTF as RCU-protected, as a build with
clang does. The verifier then refuses programs that follow them directly. QEMU boots the result.
"""

import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

PROTECTED = ("sighand_struct", "fdtable")
BTF_START = struct.pack("<HBBII", 0xEB9F, 1, 0, 24, 0)
POINTER, STRUCT, FUNCTION, TYPE_TAG = 2, 4, 12, 18
# By kind: the bytes that follow a record, and those for each of its members.
TRAILERS = {1: (4, 0), 3: (12, 0), 4: (0, 12), 5: (0, 12), 6: (0, 8), 13: (0, 8), 14: (4, 0)}
TRAILERS |= {15: (0, 12), 17: (4, 0), 19: (0, 12)}


def unpack(image: bytes) -> bytearray:
    offset, length = struct.unpack_from("<II", image, 0x248)
    payload = image[(image[0x1F1] + 1) * 512 + offset :][: length - 4]
    return bytearray(subprocess.check_output(["zstd", "-dc"], input=payload))


def records(kernel: bytearray, start: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Each type's position, name, kind, and the type that it refers to."""
    while start < end:
        name, info, referred = struct.unpack_from("<III", kernel, start)
        yield start, name, info >> 24 & 31, referred
        fixed, each = TRAILERS.get(info >> 24 & 31, (0, 0))
        start += 12 + fixed + each * (info & 0xFFFF)


def tag(kernel: bytearray) -> None:
    header = kernel.index(BTF_START)
    types_length, strings_offset = struct.unpack_from("<II", kernel, header + 12)
    strings: int = header + 24 + strings_offset
    types = dict(enumerate(records(kernel, header + 24, header + 24 + types_length), 1))

    def string(text: str) -> int:
        return kernel.index(f"\0{text}\0".encode(), strings) + 1 - strings

    # The section cannot grow, so each tag takes the place of a function that nothing hooks.
    spares = [number for number, record in types.items() if record[2] == FUNCTION][
        -len(PROTECTED) :
    ]
    for name, spare in zip(map(string, PROTECTED), spares):
        target = next(number for number, record in types.items() if record[1:3] == (name, STRUCT))
        struct.pack_into("<III", kernel, types[spare][0], string("rcu"), TYPE_TAG << 24, target)
        for position, _, kind, referred in types.values():
            if (kind, referred) == (POINTER, target):
                struct.pack_into("<I", kernel, position + 8, spare)


if __name__ == "__main__":
    vmlinux = unpack(Path(sys.argv[1]).read_bytes())
    tag(vmlinux)
    Path(sys.argv[2]).write_bytes(vmlinux)
