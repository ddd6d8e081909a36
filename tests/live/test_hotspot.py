"""HotSpot, on the JDK at JAVA_HOME. The oracles are its own NMT and its own stack traces."""

import json
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import java
import pytest
from harness import (
    EFFORT,
    MIB,
    PAGE,
    Launched,
    Target,
    Tracer,
    attach,
    ctl,
    functions,
    inspect,
    nmtrace,
    open_files,
    parse,
    patched_bytes,
    read_line,
    wait_until,
)

NMT_ON = "-XX:NativeMemoryTracking=summary"
OWN_ROW = "Native Memory Tracking"
COLLECTORS = ["G1", "Serial", "Parallel"]
ZGC = ["-XX:+UseZGC", "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"]
SPACES = ["Java Heap", "Code", "Class", "Metaspace", "Shared class space"]
# NMT calls these pages committed although they allow no access.
INACCESSIBLE = {"Safepoint": PAGE, "Internal": PAGE}
JAVA_GUARD = 4 * PAGE


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    if not java.LIBJVM.exists():
        pytest.skip(f"no JDK at {java.HOME}; set JAVA_HOME")
    directory = tmp_path_factory.mktemp("classes")
    java.compile_workloads(directory)
    (directory / "data").write_bytes(bytes(32 * MIB))
    return directory


@pytest.fixture
def command(classes):
    def make(program, *flags, home=java.HOME):
        return [
            home / "bin/java",
            "-Xmx512m",
            f"-XX:ErrorFile={classes}/crash.log",
            *flags,
            "-cp",
            classes,
            program,
            classes / "data",
        ]

    return make


def snapshot(pid):
    return parse(ctl(pid, "detail", "--format", "json"))[0]


def category(tables, name):
    return next(row for row in tables["categories"] if row["name"] == name)


def outside_nmt(tables):
    return {part["name"]: part for part in tables["jvm"]["not_visible_to_nmt"]["parts"]}


def held_by_jcmd(tables, name):
    """What the JVM allocates to answer jcmd is in its answer, and gone by our reading."""
    blocks = [
        site["malloc"]
        for site in tables["sites"]
        if site["category"] == name
        and any(
            re.match("attach_listener_thread_entry|AttachListenerThread::", function or "")
            for function in functions(site)
        )
    ]
    return (
        sum(block["peak_bytes"] - block["bytes"] for block in blocks),
        sum(max(block["peak_count"] - block["count"], 0) for block in blocks),
    )


def within(ours, theirs, percent, slack=0):
    return theirs * (1 - percent / 100) - slack <= ours <= theirs * (1 + percent / 100)


def check_stacks(tables, pid, nmt):
    """NMT's committed is what is resident, and the guard zone of each Java thread."""
    stacks = [region for region in tables["regions"] if region["category"] == "Thread"]
    guards = JAVA_GUARD * len(re.findall(r'^".*" #\d+ ', java.jcmd(pid, "Thread.print"), re.M))
    assert within(sum(region["reserved"] for region in stacks), nmt.reserved, 2)
    assert within(sum(region["resident"] for region in stacks) + guards, nmt.committed, 2)


def quiet_nmt(pid, read_ours):
    """Both sets of tables from a stretch in which NMT's did not change."""
    before = java.native_memory(pid)
    for _ in range(10):
        ours = read_ours()
        after = java.native_memory(pid)
        # On JDK 17 each jcmd leaks a few bytes of Internal.
        if all(after[name] == before.get(name) for name in set(after) - {"Internal", OWN_ROW}):
            return ours, after
        before = after
    raise AssertionError("the JVM never came to rest")


@pytest.mark.parametrize("collector", COLLECTORS)
def test_categories_agree_with_nmt(command, collector):
    target = Launched(command("Offheap", NMT_ON, f"-XX:+Use{collector}GC"), "--ring-size=256M")
    target.advance()
    tables, nmt = quiet_nmt(target.pid, lambda: snapshot(target.pid))

    assert tables["exact"] and tables["jvm"]["undecided_resident"] == 0
    assert {"Other", "GC", "Compiler", "Symbol", "Thread", *SPACES} <= set(nmt)
    del nmt[OWN_ROW]
    # NMT takes the arenas' bytes out of this row as if they were one block.
    nmt["Arena Chunk"].count += 1
    for name, row in nmt.items():
        if row == java.Row(0, 0, 0, 0, 0):
            continue
        ours = category(tables, name)
        jcmd_bytes, jcmd_count = (
            held_by_jcmd(tables, name) if name in ("Internal", "Serviceability") else (0, 0)
        )
        assert within(ours["malloc"]["bytes"], row.malloc + row.arena, 1, jcmd_bytes), name
        assert within(ours["malloc"]["count"], row.count, 1, jcmd_count), name
        assert within(ours.get("arenas", {"bytes": 0})["bytes"], row.arena, 1), name
        assert within(ours["mmap"]["reserved"], row.reserved, 2), name
        if name != "Thread":
            assert within(
                ours["mmap"]["committed"] + INACCESSIBLE.get(name, 0), row.committed, 2
            ), name
    check_stacks(tables, target.pid, nmt["Thread"])

    theirs = sum(tables.category(name, "resident") for name in (*nmt, OWN_ROW))
    assert theirs + tables["jvm"]["not_visible_to_nmt"]["resident"] == tables["total"]["resident"]
    assert tables["total"]["resident"] == tables["reading"]["rss"]


@pytest.mark.parametrize("collector", COLLECTORS)
def test_inspect_places_the_spaces(command, collector):
    target = Target(command("Offheap", NMT_ON, f"-XX:+Use{collector}GC"))
    tables, nmt = quiet_nmt(target.pid, lambda: inspect(target.pid))

    assert not tables["warnings"]
    assert tables["jvm"]["version"].startswith(
        re.search(r'JAVA_VERSION="(\d+)', (java.HOME / "release").read_text())[1]
    )
    for name in SPACES:
        assert within(category(tables, name)["mmap"]["reserved"], nmt[name].reserved, 0), name
        assert within(category(tables, name)["mmap"]["committed"], nmt[name].committed, 2), name
    check_stacks(tables, target.pid, nmt["Thread"])
    assert outside_nmt(tables)["Native Libraries"]["resident"] > 5 * MIB
    assert all(
        row["mmap"]["peak_committed"] == row["mmap"]["committed"]
        for row in tables["categories"]
        if row["name"] != "Allocator"
    )
    # The card table, and with G1 also its offset table and a bitmap of a 64th of the heap.
    assert (
        (10 * MIB if collector == "G1" else MIB)
        <= tables.category("GC", "reserved")
        <= nmt["GC"].reserved
    )


def test_late_attach_finds_what_nmt_misses(command, tmp_path):
    target = Target(command("Offheap", "-Dslowly=true"))
    tracer = attach(target.pid, "--leaks", "-o", tmp_path / "leak.nmt")
    target.advance()
    tables = tracer.stop()

    top = tables["sites"][0]
    assert top["trend"] == "growing" and "MyCodec.decode" in functions(top)
    (made,) = [
        s
        for s in tables.sites("inflateInit2_") + tables.sites("Java_java_util_zip_Inflater_init")
        if s["malloc"]["bytes"] > MIB
    ][:1]
    assert made["malloc"]["count"] == 4000 and not made["truncated"]
    assert [frame["function"] for frame in java.frames(made)] == [
        "java.util.zip.Inflater.init",
        "java.util.zip.Inflater.<init>",
        "java.util.zip.Inflater.<init>",
        "MyCodec.decode",
        "Offheap.main",
        "<call_stub>",
    ]

    (direct,) = [s for s in tables.sites("Offheap.keepDirectBuffers") if s["category"] == "Other"]
    (untouched,) = [s for s in tables.sites("Offheap.keepUntouched") if s["category"] == "Other"]
    assert "java.nio.ByteBuffer.allocateDirect" in functions(direct)
    assert direct["origin"] == untouched["origin"] == "runtime"
    assert direct["committed"] == direct["resident"] == untouched["committed"] == 64 * MIB
    assert untouched["resident"] <= 2 * MIB
    (mapped,) = [
        s for s in tables.sites("Offheap.keepMapped", "mmap") if s["category"] == "Mapped File"
    ]
    assert 30 * MIB <= mapped["resident"] <= mapped["committed"] == 32 * MIB
    assert tables.category("Unexplained", "resident") < tables["reading"]["rss"] * 0.05

    library, *_ = parts = outside_nmt(tables)
    assert library.startswith("libz") and parts[library]["malloc"]["bytes"] > 4000 * 32768
    assert parts["Mapped File"]["resident"] >= 32 * MIB and "Allocator" in parts
    text = nmtrace("report", tmp_path / "leak.nmt").stdout
    assert re.search(rf"\nNot visible to NMT: resident=\d+KB.*\n +{library}: resident=", text)
    assert re.search(r"Causes:\n  1\. MyCodec\.decode .* grows by", text)


def test_level_pages_leaves_the_heap_its_pages(command):
    target = Target(command("Offheap"))
    tracer = attach(target.pid, "--level=pages")
    target.advance()
    tables = tracer.stop()

    assert within(tables.total("Offheap.keepDirectBuffers", "resident", "fault"), 64 * MIB, 15)
    heap = [region for region in tables["regions"] if region["category"] == "Java Heap"]
    assert sum(region["reserved"] for region in heap) == 512 * MIB
    assert sum(region["resident"] for region in heap) == tables.category("Java Heap", "resident")


def test_system_recognises_a_jvm(command, tmp_path):
    launcher = tmp_path / f"j{os.urandom(5).hex()}"
    launcher.symlink_to(java.HOME / "bin/java")
    target = Target([launcher, *command("Churn")[1:]])
    tracer = Tracer("system", "--comm", launcher.name, "--level=detail")
    wait_until(lambda: nmtrace("ctl", target.pid, "statistics").returncode == 0)
    await_unloading(target, 10)
    tables = tracer.stop()

    assert category(tables, "Java Heap")["reserved"] == 512 * MIB
    assert check_generated_names(tables) > 0


def trace_frames(target, *options):
    """Returns the tables, the sites of the allocations, and the path that Java itself saw."""
    tracer = attach(target.pid, *options)
    target.advance("hot")
    calls, size = target.advance()
    path = read_line(target.process.stdout).split()
    tables = tracer.stop()
    sites = [
        site
        for site in tables["sites"]
        if site["malloc"]["allocated_bytes"] == size * site["malloc"]["allocations"] > 0
        and site["category"] in ("Other", "libjvm.so")
    ]
    return tables, sites, calls, path


def own_frames(site):
    return [f"{f['function']}:{f['line']}" for f in java.frames(site) if f["file"] == "Frames.java"]


# Each passes through the interpreter, C1 and C2. With leaf apart, a caller is deoptimised.
@pytest.mark.parametrize("inlining", ["inline", "dontinline"])
def test_one_call_path_is_one_site_however_it_runs(command, inlining):
    flags = ["-Xbatch", "-XX:CompileCommand=quiet", f"-XX:CompileCommand={inlining},Frames::leaf"]
    target = Target(command("Frames", *flags))
    tables, (site,), calls, path = trace_frames(target, "--ring-size=256M")

    assert own_frames(site) == path and len(path) == 5
    assert site["malloc"]["allocations"] == calls and not site["truncated"]
    assert re.search(r" 4 \d Frames\.(leaf|outer)", java.jcmd(target.pid, "Compiler.codelist"))


def check_generated_names(tables, name="Other"):
    """Returns how many classes were named."""
    named = set()
    for site in tables["sites"]:
        numbers = [re.fullmatch(r"Gen(\d+)\.applyAsInt", f or "") for f in functions(site)]
        by_unsafe = "jdk.internal.misc.Unsafe.allocateMemory0" in functions(site)[:3]
        if site["kind"] == "malloc" and site["category"] == name and by_unsafe and any(numbers):
            (number,) = [int(found[1]) for found in numbers if found]
            assert site["malloc"]["allocated_bytes"] == 8 * number * site["malloc"]["allocations"]
            named.add(number)
    return len(named)


def await_unloading(target, count):
    goal = target.advance()[0] + count
    wait_until(lambda: target.advance()[0] >= goal)


def test_reused_addresses_never_get_a_wrong_name(command):
    target = Target(command("Churn", "-Xbatch", "-XX:+UseSerialGC"))
    tracer = attach(target.pid)
    await_unloading(target, 60)
    # Meanwhile the code and methods of the waiting events give way to others.
    with tracer.suspended():
        await_unloading(target, 40)
    await_unloading(target, 30)
    tables = tracer.stop()

    assert check_generated_names(tables) >= 30
    assert tables["lost"]["stacks"] > 0


def test_it_survives_many_attaches_under_load(command):
    target = Target(command("Churn", "-XX:+UseG1GC"))
    before = target.advance()
    for turn in range(4 * EFFORT):
        options = ["--level", "summary"] if turn % 4 == 3 else []
        tracer = attach(target.pid, *options)
        assert patched_bytes(target.pid, "libjvm.so") > 0
        await_unloading(target, 1)
        tables = tracer.stop()
        assert category(tables, "Other")["malloc"]["allocations"] > 0
        check_generated_names(tables)
        assert patched_bytes(target.pid, "libjvm.so") == 0

    assert all(now > then for now, then in zip(target.advance(), before))
    assert patched_bytes(target.pid) == 0
    assert target.finish() == 0


def heap_file_bytes(pid):
    (heap,) = [path for path, name in open_files(pid).items() if "memfd:java_heap" in name]
    return heap.stat().st_blocks * 512


def check_zgc_heap(tables, pid):
    repeated = tables["jvm"]["repeated_resident"]
    assert tables.category("Java Heap", "resident") == heap_file_bytes(pid) == 256 * MIB
    assert tables.category("Java Heap", "reserved") >= 16 * 256 * MIB
    assert within(tables["total"]["resident"] + repeated, tables["reading"]["rss"], 1)
    assert tables.warns("three times") == (repeated > 0)
    assert tables.category("Unexplained", "resident") < MIB


def test_its_libraries_are_no_cause(classes, tmp_path):
    nmtrace("run", "-o", tmp_path / "jvm.nmt", "--", java.HOME / "bin/java", "-version")
    report = json.loads(nmtrace("report", tmp_path / "jvm.nmt", "--format=json").stdout)
    [tables] = report["processes"]
    rows = {site["id"]: site["category"] for site in tables["sites"]}
    blamed = {rows[site] for cause in report["causes"] for site in cause["sites"]}
    assert blamed and "Native Libraries" in set(rows.values()) - blamed


def test_zgc_heap_counts_once(command):
    target = Target(command("Churn", *ZGC))
    await_unloading(target, 20)
    check_zgc_heap(inspect(target.pid), target.pid)


def test_level_summary_with_rules_on_zgc(command, tmp_path):
    (tmp_path / "rules").write_text("[Buffers]\nfunction = Offheap.keepDirect*\n")
    options = ["--level=summary", "--rules", tmp_path / "rules", "--ring-size=256M"]
    target = Launched(command("Offheap", *ZGC), *options)
    target.advance()
    tables = snapshot(target.pid)

    check_zgc_heap(tables, target.pid)
    assert 64 * MIB <= category(tables, "Buffers")["malloc"]["bytes"] < 65 * MIB
    assert 64 * MIB <= category(tables, "Other")["malloc"]["bytes"] < 65 * MIB
    assert outside_nmt(tables).get("Buffers", {"committed": 0})["committed"] < MIB


@pytest.fixture(scope="module")
def stripped(classes, tmp_path_factory):
    home = tmp_path_factory.mktemp("jdk")
    for part in ("bin", "conf", "lib"):
        shutil.copytree(
            java.HOME / part,
            home / part,
            copy_function=os.symlink,
            symlinks=False,
            ignore_dangling_symlinks=True,
        )
    for name in ("bin/java", "lib/libjli.so", "lib/server/libjvm.so"):
        (home / name).unlink()
        shutil.copy(java.HOME / name, home / name)
    sections = ["-R", ".note.gnu.build-id", "-R", ".gnu_debuglink"]
    subprocess.run(["strip", *sections, home / "lib/server/libjvm.so"], check=True)
    return home


def test_a_stripped_libjvm_gives_no_wrong_name_either(command, stripped):
    target = Target(command("Churn", "-Xbatch", "-XX:+UseSerialGC", home=stripped))
    tracer = attach(target.pid)
    await_unloading(target, 100)
    assert check_generated_names(tracer.stop(), "libjvm.so") >= 10


def test_a_stripped_libjvm_keeps_its_frames_and_spaces(command, stripped):
    target = Target(command("Frames", home=stripped))
    tables, sites, _, path = trace_frames(target)

    assert tables.warns("is stripped") and tables.warns("Metaspace and Class could not be read")
    assert sites and all(site["category"] == "libjvm.so" for site in sites)
    assert all(own_frames(site) == path[: len(own_frames(site))] for site in sites)
    assert any(own_frames(site) == path for site in sites)
    assert category(tables, "Java Heap")["reserved"] == 512 * MIB
    assert (
        tables.category("Code", "reserved") > 200 * MIB
        and tables.category("Thread", "resident") > 0
    )
    assert "libjvm.so" not in outside_nmt(tables)


def overwrite(pid, symbol, value):
    """Changes a variable of our own child's libjvm that the JVM does not use again."""
    listing = subprocess.run(["nm", java.LIBJVM], capture_output=True, text=True, check=True).stdout
    address = int(re.search(rf"^(\w+) . {symbol}$", listing, re.M)[1], 16)
    base = re.search(r"^(\w+)-.*/libjvm\.so$", Path(f"/proc/{pid}/maps").read_text(), re.M)[1]
    with open(f"/proc/{pid}/mem", "wb", buffering=0) as memory:
        os.pwrite(memory.fileno(), value, int(base, 16) + address)


def test_an_unknown_release_is_said_to_be_so(command):
    target = Target(command("Frames"))
    overwrite(target.pid, "_ZN19Abstract_VM_Version17_vm_major_versionE", struct.pack("i", 99))
    tables = inspect(target.pid)

    assert tables.warns("JDK 99 is outside")
    assert category(tables, "Java Heap")["reserved"] == 512 * MIB


@pytest.mark.parametrize("release, is_jdk_8", [("25.472-b08", True), ("25.0.1+8-LTS", False)])
def test_hotspot_25_is_jdk_8(command, release, is_jdk_8):
    target = Target(command("Frames"))
    # Far below what the launcher's thread uses of its stack.
    maps = Path(f"/proc/{target.pid}/maps").read_text()
    spare = int(re.search(r"^(\w+)-.*\[stack\]$", maps, re.M)[1], 16)
    with open(f"/proc/{target.pid}/mem", "wb", buffering=0) as memory:
        os.pwrite(memory.fileno(), release.encode() + b"\0", spare)
    overwrite(target.pid, "_ZN19Abstract_VM_Version13_s_vm_releaseE", struct.pack("Q", spare))
    overwrite(target.pid, "_ZN19Abstract_VM_Version17_vm_major_versionE", struct.pack("i", 25))
    tables = inspect(target.pid)

    assert tables["jvm"]["version"] == release
    assert tables.warns("JDK 8 is outside") == tables.warns("is outside") == is_jdk_8


def test_without_its_tables_frames_stay_addresses(command):
    target = Target(command("Frames"))
    overwrite(target.pid, "gHotSpotVMStructs", struct.pack("q", 8))
    tables, sites, calls, _ = trace_frames(target)

    assert tables.warns("(vmStructs) could not be read")
    assert sum(site["malloc"]["allocations"] for site in sites) + tables["lost"]["stacks"] >= calls
    for site in sites:
        assert site["category"] == "Other" and site["truncated"]
        assert site["frames"][-1]["function"] is None and not java.frames(site)


def test_another_jvm_is_traced_as_native_code(tmp_path):
    library = tmp_path / "libjvm.so"
    source = "int JNI_CreateJavaVM(void) { return 0; }"
    subprocess.run(
        ["cc", "-shared", "-xc", "-o", library, "-"], input=source, text=True, check=True
    )
    target = Target(["env", f"LD_PRELOAD={library}", "sh", "-c", "echo ready; read line"])
    tables = inspect(target.pid)

    assert tables.warns("libjvm.so is a JVM but not HotSpot") and tables["jvm"] is None
    assert tables.category("Code", "resident") > 0
