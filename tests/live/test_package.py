"""Installing from a fresh clone and from the Debian package, into directories of the test's own."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import NMTRACE, PATIENCE, ROOT, Target, nmtrace, parse, read_line, spawn, workload

BUILD_SECONDS = 900
unprivileged = pytest.mark.unprivileged


def output(*command, cwd="/", **environment):
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **{name: str(value) for name, value in environment.items()}},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=BUILD_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files_under(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """What a clone of the last commit installs. The clone is gone before any test runs."""
    top = tmp_path_factory.mktemp("package")
    clone, prefix, staged = top / "clone", top / "prefix", top / "staged here"
    output("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
    # Optimising would take most of the time, and every other test has the optimised build.
    make = ["make", "-s", f"-j{os.cpu_count()}", "-C", clone, "CFLAGS=-O0"]
    output(*make, "install", f"PREFIX={prefix}")
    output(*make, "install", "deb", f"DESTDIR={staged}")
    staged_files = files_under(staged)
    output(*make, "uninstall", f"DESTDIR={staged}")
    [package] = [Path(shutil.move(path, top)) for path in clone.glob("build/*.deb")]
    shutil.rmtree(clone)

    root = top / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", f"--log={top}/log", "--force-depends,not-root,bad-path"]
    output(*dpkg, "--install", package)
    return SimpleNamespace(
        prefixes={"clone": prefix, "deb": root / "usr"},
        package=package,
        staged=staged,
        staged_files=staged_files,
    )


@pytest.fixture(params=["clone", "deb"])
def prefix(request, built):
    return built.prefixes[request.param]


def test_installed_program_traces(prefix, tmp_path):
    report = tmp_path / "report.json"
    options = ["--format=json", "--report-file", report]
    output(prefix / "bin/nmtrace", "run", *options, "--", *workload("heap", "nested"))
    assert parse(report.read_text())[0].live("nested") == (1756, 3)


def test_example_builds_against_the_installed_library_and_runs(built, prefix, tmp_path):
    [description] = prefix.rglob("nmtrace.pc")
    flags = output(
        "pkg-config",
        "--cflags",
        "--libs",
        "nmtrace",
        PKG_CONFIG_LIBDIR=description.parent,
        PKG_CONFIG_SYSROOT_DIR=prefix.parent if prefix == built.prefixes["deb"] else "",
    )
    example = tmp_path / "example"
    source = prefix / "share/doc/nmtrace/example.c"
    output("cc", "-Wall", "-Wextra", "-Werror", "-o", example, source, *flags.split())
    target = Target(workload("heap", "thousand"))
    environment = {**os.environ, "LD_LIBRARY_PATH": description.parents[1]}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = spawn([example, target.pid], cwd="/", env=environment, **pipes)
    assert read_line(process.stderr) == "tracing\n"
    target.advance()
    printed = process.communicate(timeout=PATIENCE)[0].decode()
    assert process.returncode == 0 and "malloc: 1000 bytes in 1 blocks\n" in printed
    assert re.search(r"^\+1000 bytes from\n.* thousand$", printed, re.M)


@unprivileged
def test_destdir_stages_every_file_and_uninstall_removes_them(built):
    installed = files_under(built.prefixes["clone"])
    assert built.staged_files == {f"usr/local/{path}" for path in installed}
    assert installed >= {
        "share/man/man1/nmtrace.1",
        "share/bash-completion/completions/nmtrace",
        "share/doc/nmtrace/exports.md",
    }
    assert not files_under(built.staged) and not list(built.staged.rglob("nmtrace"))


@unprivileged
def test_package_names_its_dependencies_and_starts_nothing(built, tmp_path):
    version = output("dpkg-deb", "--field", built.package, "Version").strip()
    depends = output("dpkg-deb", "--field", built.package, "Depends").strip()
    assert nmtrace("--version").stdout == f"nmtrace {version}\n"
    assert "libbpf" in depends and "libdw" in depends and "-dev" not in depends
    output("dpkg-checkbuilddeps", "-I", "-d", depends, "/dev/null")
    output("dpkg-deb", "--control", built.package, tmp_path)
    assert files_under(tmp_path) == {"control", "md5sums", "shlibs", "triggers"}
    for line in output("dpkg-deb", "--contents", built.package).splitlines():
        assert re.match(r"(-rw-r--r--|[-d]rwxr-xr-x|lrwxrwxrwx) root/root .* \./(usr/.*)?$", line)
        assert ".wants" not in line


@unprivileged
def test_unit_is_valid_and_runs_the_installed_program(built):
    prefix = built.prefixes["clone"]
    unit = prefix / "lib/systemd/system/nmtrace.service"
    assert "nmtrace" not in output("sh", "-c", 'systemd-analyze verify --man=no "$0" 2>&1', unit)
    command = re.search(r"^ExecStart=(.*)", unit.read_text().replace("\\\n", ""), re.M)[1].split()
    assert command[:2] == [f"{prefix}/bin/nmtrace", "system"]
    assert {word for word in command if word.startswith("--")} <= options_of("system")


@unprivileged
def test_unusable_prefix_is_refused(tmp_path):
    command = ["make", "-s", "-C", ROOT, "uninstall", f"DESTDIR={tmp_path}", "PREFIX=/a b"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode and "PREFIX=/a b must be an absolute path" in result.stderr


def commands():
    found = set(re.findall(r"^  ([a-z]+) ", nmtrace("--help").stdout, re.M))
    assert found >= {"attach", "run", "report"}
    return found


def options_of(command):
    return set(
        re.findall(r"^ +(?:-., )?(--[a-z-]+)(?:=|  |$)", nmtrace(command, "-h").stdout, re.M)
    )


@unprivileged
def test_man_page_has_every_command_and_option_and_no_other():
    page = output("sh", "-c", 'man --warnings -l "$0" 2>&1', ROOT / "docs/nmtrace.1", LC_ALL="C")
    assert "warning:" not in page
    section = page[page.index("\nCOMMANDS") : page.index("\nOPTIONS")]
    assert set(re.findall(r"^ {7}([a-z]+)\b", section, re.M)) == commands()
    described = set(re.findall(r"^ {7}(?:-., )?(--[a-z-]+)", page, re.M))
    assert described == {"--version", "--licenses"}.union(*map(options_of, commands()))


def completions(*words, cwd="/"):
    script = """
        source /usr/share/bash-completion/bash_completion && source "$0" || exit
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*" COMP_POINT=${#COMP_LINE}
        _nmtrace "$1"
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    completion = ROOT / "scripts/nmtrace.bash"
    return set(output("bash", "-c", script, completion, NMTRACE, *words, cwd=cwd).split())


@unprivileged
def test_completion_offers_every_command_and_option():
    assert completions("") == commands() | {"--help", "--version"}
    for command in commands():
        assert completions(command, "--") == options_of(command) >= {"--help"}


@unprivileged
@pytest.mark.parametrize(
    "option", ["format", "weight", "level", "by", "unwind", "mappings", "uprobes", "returns"]
)
def test_completion_offers_the_values_that_an_option_takes(option):
    refusal = nmtrace("run", f"--{option}=?", "--", "true").stderr
    listed = set(re.findall(r"[a-z-]+", refusal.split("one of")[1])) - {"and", "or"}
    assert completions("run", f"--{option}", "") == listed


@unprivileged
def test_completion_offers_operands(tmp_path):
    (tmp_path / "saved.nmt").touch()
    assert str(os.getpid()) in completions("attach", "--detail", "")
    assert completions("report", "sa", cwd=tmp_path) == {"saved.nmt"}
    assert completions("check", "sa", cwd=tmp_path) == {"saved.nmt"}
    assert completions("check", "--against", "sa", cwd=tmp_path) == {"saved.nmt"}
    assert completions("attach", "-o", "sa", cwd=tmp_path) == {"saved.nmt"}
    assert completions("attach", "--depth", "", cwd=tmp_path) == set()
    assert completions("ctl", "1", "summary.") == {"summary.diff"}
    assert "sleep" in completions("run", "--", "slee")
