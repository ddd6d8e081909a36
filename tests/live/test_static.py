"""The static file, its image, and the alert rules. `make deployments` tries them in guests."""

import pty

from containers import *

PROGRAM = STATIC / "nmtrace"
unprivileged = pytest.mark.unprivileged


def run_program(*command, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
    command = [str(word) for word in command]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=PATIENCE, **options)


@unprivileged
def test_it_needs_no_loader_and_no_library():
    headers = run_program("readelf", "--wide", "--segments", "--dynamic", PROGRAM).stdout
    assert "INTERP" not in headers and "NEEDED" not in headers
    assert "Position-Independent" in headers and re.search(r"GNU_STACK .* RW ", headers)


@unprivileged
def test_it_carries_the_notices_of_every_library_that_the_usual_build_loads():
    notices = run_program(PROGRAM, "--licenses").stdout
    assert notices == (STATIC / "NOTICES").read_text()
    loaded = re.findall(
        r"NEEDED.*\[(lib[\w-]+?)(?:-[\d.]+)?\.so", run_program("readelf", "-d", NMTRACE).stdout
    )
    assert len(loaded) >= 12
    for library in [*loaded, "libiberty", "libgcc"]:
        assert re.search(rf"^  \S+ \S+:.* {library}(-[\d.]+)?\.a\b", notices, re.M), library
    for package in ["libc6-dev", "libglib2.0-dev", "libcapstone-dev", "libdw-dev"]:
        assert Path(f"/usr/share/doc/{package}/copyright").read_text() in notices
    for licence in ["LGPL-2.1", "LGPL-3", "GPL-3"]:
        assert Path(f"/usr/share/common-licenses/{licence}").read_text() in notices
    assert "only the file of 'make static'" in nmtrace("--licenses").stderr


@unprivileged
def test_a_library_with_no_known_licence_fails_the_build(tmp_path):
    own = shutil.copy(LIBRARIES / "libz.a", tmp_path / "libown.a")
    listed = f"{LIBRARIES}/libz.a\n{own}\n"
    result = run_program(ROOT / "scripts/make-notices", stdin=None, input=listed)
    assert result.returncode == 1 and f"{own} is linked in" in result.stderr


@unprivileged
def test_a_call_of_dlopen_fails_the_build(tmp_path):
    source = '#include <dlfcn.h>\nint main(void) { return !dlopen("a", RTLD_NOW); }'
    command = ["cc", "-static", "-xc", "-", "-o", tmp_path / "a"]
    result = run_program(ROOT / "scripts/link-static", *command, stdin=None, input=source)
    assert result.returncode == 1 and "dlopen" in result.stderr


@pytest.fixture
def foreign_host(tmp_path):
    """A prefix, under which every lookup would first load a module that kills its process."""
    source = "__attribute__((constructor)) static void die(void) { __builtin_trap(); }"
    module = tmp_path / "libnss_foreign.so.2"
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", module], input=source.encode(), check=True)
    files = {
        "nsswitch.conf": "passwd: foreign\ngroup: foreign\nhosts: foreign\n",
        "passwd": "ann:x:4001:4002::/home/ann:/bin/sh\n",
        "group": "staff:x:4002:\nextra:x:4003:ann\n",
        "hosts": "127.0.0.7 here\n",
    }
    (tmp_path / "etc").mkdir()
    for name, text in files.items():
        (tmp_path / "etc" / name).write_text(text)
    script = 'mount --bind "$0/etc" /etc && LD_LIBRARY_PATH=$0 exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, tmp_path]


def test_names_are_looked_up_without_the_hosts_modules(foreign_host):
    assert run_program(*foreign_host, "id", "ann").returncode == -signal.SIGILL
    options = ["--level=pages", "--user=ann", "--listen=here:0"]
    result = run_program(*foreign_host, PROGRAM, "run", *options, "--", "cat", "/proc/self/status")
    assert result.returncode == 0 and "listening on http://127.0.0.7:" in result.stderr
    assert "\nUid:\t4001\t" in result.stdout and "\nGroups:\t4002 4003 \n" in result.stdout
    for arguments in (
        ["run", "--user=bob", "true"],
        ["run", "--user=ann:bob", "true"],
        ["system", "--uid=bob"],
    ):
        refusal = run_program(*foreign_host, PROGRAM, *arguments).stderr
        assert "'bob' in /etc, and the static file asks no other source" in refusal


@pytest.mark.parametrize("name", ["xterm", "tmux-256color", "vt100", "unheard-of"])
def test_top_knows_common_terminals_where_no_terminfo_is(tmp_path, name):
    shutil.copy(PROGRAM, tmp_path)
    ours, theirs = pty.openpty()
    command = [
        "env",
        f"TERM={name}",
        "LC_ALL=C.UTF-8",
        "chroot",
        tmp_path,
        "/nmtrace",
        "top",
        2**22 + 1,
    ]
    said = run_program(*command, stdin=theirs, stdout=theirs).stderr
    os.close(ours)
    os.close(theirs)
    assert ("cannot draw" if name == "unheard-of" else "/proc is missing") in said


def test_the_file_in_the_image_explains_a_leak(tmp_path):
    root = Bundle(tmp_path).path / "rootfs"
    files = {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}
    assert files == {"usr/bin/nmtrace", "usr/share/doc/nmtrace/NOTICES"}
    target = Target(workload("staged", *LEAK))
    target.advance("running")
    result = run_program(root / "usr/bin/nmtrace", "explain", target.pid, "-d", 4)
    assert result.stdout.startswith(leak_verdict())


def test_doctor_says_what_a_namespace_hides():
    for option, hidden in (("--pid", "processes"), ("--cgroup", "cgroups")):
        said = run_program("unshare", option, "--fork", "--mount-proc", PROGRAM, "doctor").stdout
        assert re.search(f"^note +{hidden} .*=host$", said, re.M), said


@unprivileged
def test_the_image_is_the_same_each_time(tmp_path):
    version = nmtrace("--version").stdout.split()[1]
    again = tmp_path / "again.tar"
    run_program(
        "env",
        f"VERSION={version}",
        ROOT / "scripts/make-image",
        STATIC,
        again,
        check=True,
        umask=0o77,
    )
    assert again.read_bytes() == (STATIC / "nmtrace-image.tar").read_bytes()


@unprivileged
def test_the_alert_rules():
    result = run_program("promtool", "test", "rules", ROOT / "tests/fixtures/alerts-test.yaml")
    assert result.returncode == 0, result.stdout + result.stderr
