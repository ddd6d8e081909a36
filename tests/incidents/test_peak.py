"""A test run that got worse, and a service that the OOM killer ended."""

from peaks import *
from staging import quick


@quick
def test_a_test_run_that_leaks_and_peaks_higher(directory, request):
    old = saved(directory / "old.nmt", "suite", 0, 20)
    new = saved(directory / "new.nmt", "suite", 2000, 80)
    limits = ["--max-lost", "1K", "--max-growth", "50", "--against", old]

    check(old, *limits, status=0)
    results = check(new, *limits, status=3)
    request.node.user_properties.append(("said", " ".join(row["text"] for row in results.values())))
    assert by_function(results["lost"]) == {"parse_header": 2_000_000}
    assert results["lost"]["causes"][0]["line"] == line_of("parse_header")
    risen = {"sort_batch": 60 * MIB, "parse_header": 2_000_000}
    assert by_function(results["peak_growth"]) == risen
    assert by_function(answer("diff", old, new)["processes"][0]["peak"]) == risen
    text = " ".join(nmtrace("diff", old, new, "--scale", "MB").stdout.split())
    assert f"malloc: 90MB +62MB 80MB +60MB sort_batch (peaks.c:{line_of('sort_batch')})" in text
    kinds = {cause["function"]: cause["kind"] for cause in answer("explain", new)["causes"]}
    assert (kinds["init_table"], kinds["parse_header"]) == ("held", "lost")


def test_uploads_until_an_oom_kill(request):
    """Only a machine of our own may be made to run out of memory, so this one boots a guest."""
    guest = subprocess.run(
        [ROOT / "scripts/vmtest", "tests/guest/test_post_mortem.py", "-k", "from_the_start", "-rP"],
        env={**os.environ, "KERNELS": "6.12", "CI": "1"},
        capture_output=True,
        text=True,
    )
    assert guest.returncode == 0, guest.stdout + guest.stderr
    request.node.user_properties.append(("said", re.search("said: (.*)", guest.stdout)[1]))
