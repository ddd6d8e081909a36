"""Running the Java workloads on the JDK at JAVA_HOME, and reading what its own NMT says."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import PATIENCE, SOURCES

HOME = Path(os.environ.get("JAVA_HOME", "/usr/lib/jvm/default-java"))
LIBJVM = HOME / "lib/server/libjvm.so"


def compile_workloads(directory):
    sources = sorted(SOURCES.glob("*.java"))
    command = [HOME / "bin/javac", "-XDignore.symbol.file", "-nowarn", "-d", directory, *sources]
    subprocess.run(command, check=True, timeout=PATIENCE)


def jcmd(pid, *words):
    command = [HOME / "bin/jcmd", str(pid), *words]
    return subprocess.run(
        command, capture_output=True, text=True, check=True, timeout=PATIENCE
    ).stdout


@dataclass
class Row:
    """A category of NMT's summary."""

    malloc: int
    count: int
    arena: int
    reserved: int
    committed: int


def native_memory(pid):
    def numbers(pattern, text):
        found = re.search(pattern, text)
        return [int(number or 0) for number in found.groups()] if found else [0, 0]

    rows = {}
    for text in re.split(r"\n- +", jcmd(pid, "VM.native_memory", "summary", "scale=B"))[1:]:
        rows[text.split(" (")[0]] = Row(
            *numbers(r"\(malloc=(\d+)[^#)]*#?(\d*)", text),
            numbers(r"\(arena=(\d+) #(\d+)", text)[0],
            *numbers(r"\((?:mmap|stack): reserved=(\d+), committed=(\d+)", text),
        )
    return rows


def frames(site):
    return [frame for frame in site["frames"] if frame["module"] == "[java]"]
