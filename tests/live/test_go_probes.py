"""Probes in a Go program that is built beforehand, so that the guests can run these too."""

import struct

from gos import *


def traced_callers(program, *options):
    target = Target([program])
    tracer = attach(target.pid, *options)
    target.advance()
    return tracer.stop(), json.loads(read_line(target.process.stdout))


@pytest.mark.every_kernel
def test_callers_of_c():
    check_callers(*traced_callers(WORKLOADS / "callers-go"))


@pytest.mark.every_kernel
def test_bursts_spare_stacks_that_move(tmp_path):
    """A return probe on Go's code would kill it when its stack next grew."""
    target = Target(workload("callers-go", "for ever"))
    tracer = attach(target.pid, "--level=sampled", "--max-overhead=100")
    target.process.stdin.write(b"\n")

    def has_samples():
        time.sleep(0.5)
        ctl(target.pid, "snapshot", tmp_path / "a.nmt")
        return report(tmp_path / "a.nmt")[0]["sampling"]["samples"] > 500

    wait_until(has_samples)
    assert not tracer.stop()["exited"] and target.process.poll() is None


def test_unknown_release_keeps_its_functions_and_nothing_else(tmp_path):
    tables, _ = traced_callers(of_unknown_release(WORKLOADS / "callers-go", tmp_path))
    assert tables.warns("of go1.99") and tables["go"]["accounts"] is None
    [site] = [s for s in tables["sites"] if s["malloc"]["bytes"] == 200 * 1001]
    assert functions(site)[-1] == "runtime.asmcgocall" and site["truncated"]
    assert not tables.category("Go Heap", "reserved")


def test_damaged_table_names_nothing(tmp_path):
    def edit(contents):
        """The runtime never reads the header's offsets."""
        table = re.search(rb"[\xf0\xf1]\xff\xff\xff\0\0\x01\x08", contents).start()
        struct.pack_into("<Q", contents, table + 64, 1 << 60)

    tables, _ = traced_callers(altered(WORKLOADS / "callers-go", tmp_path, edit))
    assert tables.warns("table of functions is missing or damaged")
    names = {name for site in tables["sites"] for name in functions(site) if name}
    assert not any(name.startswith(("main.", "runtime.")) for name in names)
    assert tables["total"]["malloc"]["count"] >= 600
