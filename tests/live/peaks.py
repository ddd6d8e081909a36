"""The `peaks` workload, and asking `check` and `explain` about its snapshots."""

from harness import *


def line_of(function):
    lines = (SOURCES / "peaks.c").read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"/* line: {function} */"))


def saved(path, *scenario, options=("--heap",)):
    run(workload("peaks", *scenario), "-o", path, *options)
    return path


def answer(*arguments, status=0):
    result = nmtrace(*arguments, "--format", "json")
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


def check(path, *options, status):
    """Each limit's result, by its name."""
    return {row["name"]: row for row in answer("check", path, *options, status=status)["checks"]}


def by_function(figure):
    return {cause["function"]: cause["bytes"] for cause in figure["causes"] if cause["bytes"]}
