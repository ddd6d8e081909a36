"""The lines of Python's small objects at level sampled, against tracemalloc's."""

import collections

from pythons import *

GROWING = SOURCES / "growing.py"


@each_python
def test_each_kind_of_object_gets_the_line_that_tracemalloc_gives_it(python):
    ranked = json.loads(subprocess.check_output([python, GROWING, "rank"]))
    result = nmtrace("explain", Target([python, GROWING]).pid, "-d4", "--format=json")
    [tables] = parse(result.stdout)
    sites = {site["id"]: site for site in tables["sites"]}
    lines = collections.defaultdict(collections.Counter)
    for group in tables["heap"]["groups"]:
        for site in group["sites"]:
            line = python_frames(sites[site["id"]])[0][2]
            lines[group["holder"].split(" ")[0]][line] += site["share"] * group["bytes"]

    source = GROWING.read_text().splitlines()
    keeping = [line for line in ranked if "KEPT_" in source[line - 1]]
    assert len(keeping) == 10
    for line in keeping:
        shares = lines["growing." + re.search(r"KEPT_\w+", source[line - 1])[0]]
        assert shares[line] > 0.9 * sum(shares.values()), (source[line - 1], shares)
    first = json.loads(result.stdout)["causes"][0]
    assert (first["function"], first["line"], first["growing"]) == ("keep", ranked[0], True)
