"""The image of `make image`, unpacked by umoci and run by crun as a pod's container would be."""

from harness import *

STATIC = ROOT / "build/static"
FLEET = ROOT / "scripts/fleet"
EMULATED_PATIENCE = 5 * PATIENCE
# It loses 50 small blocks a second, which an emulator can keep up with.
LEAK = ["old_leak", "5000", "0", "1"]


def capabilities():
    """Those of a privileged container: all that its runtime has."""
    listed = subprocess.check_output(["setpriv", "--dump"], text=True)
    names = re.search(r"^Capability bounding set: (.*)", listed, re.M)[1].split(",")
    return [f"CAP_{name.upper()}" for name in names]


class Bundle:
    def __init__(self, directory):
        self.directory = directory
        self.path = directory / "bundle"
        layout = directory / "layout"
        layout.mkdir()
        subprocess.run(
            ["busybox", "tar", "-xf", STATIC / "nmtrace-image.tar"], cwd=layout, check=True
        )
        version = nmtrace("--version").stdout.split()[1]
        subprocess.run(["umoci", "unpack", "--image", f"{layout}:{version}", self.path], check=True)
        self.default = (self.path / "config.json").read_text()
        self.crun = ["crun", "--root", directory / "state"]

    def configure(self, arguments, namespaces, privileged=True, mounts=(), cgroup=None, **process):
        """`mounts` has a source, a destination and "ro" or "rw"; `cgroup` a path and a limit."""
        config = json.loads(self.default)
        config["root"]["readonly"] = True
        config["process"] |= {"terminal": False, **process}
        config["process"]["args"][1:] = map(str, arguments)
        config["linux"] = {"namespaces": [{"type": name} for name in ["mount", "uts", *namespaces]]}
        if privileged:
            sets = ["bounding", "effective", "permitted"]
            config["process"]["capabilities"] = dict.fromkeys(sets, capabilities())
        if cgroup:
            config["linux"] |= {
                "cgroupsPath": cgroup[0],
                "resources": {"memory": {"limit": cgroup[1]}},
            }
        replaced = ["/dev/mqueue", *(destination for _, destination, _ in mounts)]
        config["mounts"] = [m for m in config["mounts"] if m["destination"] not in replaced] + [
            {
                "type": "bind",
                "source": str(source),
                "destination": place,
                "options": ["rbind", mode],
            }
            for source, place, mode in mounts
        ]
        (self.path / "config.json").write_text(json.dumps(config))
        manager = "cgroupfs" if cgroup else "disabled"
        return [*self.crun, f"--cgroup-manager={manager}", "run", "--bundle", self.path, "nmtrace"]

    def run(self, *arguments, namespaces=(), **options):
        command = self.configure(arguments, namespaces, **options)
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=EMULATED_PATIENCE,
        )


def leak_verdict():
    """How `explain` must begin for LEAK."""
    lines = (ROOT / "tests/incidents/staged.cpp").read_text().splitlines()
    line = next(n for n, text in enumerate(lines, 1) if text.endswith("// line: login"))
    return f"Leak: login (staged.cpp:{line}) has lost "
