"""The static file on a machine that has only a kernel, busybox and a program that leaks."""

from containers import *

INIT = f"""#!/busybox sh
/busybox mkdir -p /proc /sys /dev /run
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sys /sys
/busybox mount -t devtmpfs dev /dev
/nmtrace doctor
echo doctor status $?
/staged-static {" ".join(LEAK)} </dev/null >/said &
until /busybox grep -qs running /said; do /busybox sleep 1; done
# Under emulation one burst can use up the default budget, and much of the default time.
/nmtrace explain -d 30 --max-overhead 50 $! 2>&1 | /busybox cat
/busybox poweroff -f
"""


@pytest.mark.parametrize("version", ["6.1", "6.12"])
def test_it_passes_doctor_and_explains_a_leak(version, tmp_path):
    kernel = ROOT / f"build/vm/vmlinuz-{version}"
    subprocess.run([ROOT / "scripts/fetch-kernel", version, kernel], check=True)
    for program in ("/bin/busybox", STATIC / "nmtrace", WORKLOADS / "staged-static"):
        shutil.copy(program, tmp_path)
    (tmp_path / "init").write_text(INIT)
    (tmp_path / "init").chmod(0o755)
    pack = "ls busybox nmtrace staged-static init | cpio -o -H newc -R 0:0 --quiet >initramfs"
    subprocess.run(pack, shell=True, cwd=tmp_path, check=True)

    boot = [ROOT / "scripts/boot-guest", kernel, tmp_path / "initramfs"]
    said = subprocess.check_output(boot, text=True, env={**os.environ, "VMTEST_SECONDS": "600"})
    print(said)
    assert f" on Linux {version}." in said and "Ready to trace.\ndoctor status 0\n" in said
    assert f"\n{leak_verdict()}" in said
    assert "warning" not in said
