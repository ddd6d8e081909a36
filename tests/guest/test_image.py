"""The image under crun: by itself, and set up from the DaemonSet as a kubelet would have it."""

import gzip
import itertools
import urllib.request

import yaml
from cgroups import hoard
from containers import *

MOUNT = Path("/sys/fs/cgroup")
POD = "0f3c9a52-7d1e-4b6a-9c2f-5e8d7a1b3c4d"
SERIALS = itertools.count(1)


def new_container(limit):
    """Its cgroup, and a prefix that puts a command there."""
    name = f"{next(SERIALS):x}".ljust(64, "d")
    group = MOUNT / f"kubepods-pod{POD.replace('-', '_')}.slice/cri-containerd-{name}.scope"
    group.mkdir(parents=True)
    for parent in (MOUNT, group.parent):
        (parent / "cgroup.subtree_control").write_text("+memory")
    (group / "memory.max").write_text(limit)
    return group, ["sh", "-c", f'echo $$ >{group}/cgroup.procs; exec "$@"', "-"]


class Pod:
    """It shares the guest's network, which stands for the pod's."""

    def __init__(self, directory):
        documents = yaml.safe_load_all((FLEET / "daemonset.yaml").read_text())
        pod = next(d for d in documents if d["kind"] == "DaemonSet")["spec"]["template"]["spec"]
        [container] = pod["containers"]
        self.places = {}
        for volume in pod["volumes"]:
            place = Path(volume.get("hostPath", {}).get("path", directory / volume["name"]))
            place.mkdir(exist_ok=True)
            self.places[volume["name"]] = place
        privileged = container["securityContext"]["privileged"]
        self.bundle = Bundle(directory)
        command = self.bundle.configure(
            container["args"],
            ["ipc"] + ["pid"] * (not pod["hostPID"]) + ["cgroup"] * (not privileged),
            privileged,
            [
                (self.places[m["name"]], m["mountPath"], "ro" if m.get("readOnly") else "rw")
                for m in container["volumeMounts"]
            ],
            ("/nmtrace", int(container["resources"]["limits"]["memory"].removesuffix("Gi")) << 30),
            cwd=container["workingDir"],
        )
        self.directory = container["workingDir"]
        self.port = container["ports"][0]["containerPort"]
        self.process = spawn(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        self.await_line("nmtrace: tracing")
        self.get(container["readinessProbe"]["httpGet"]["path"])

    def await_line(self, text):
        while text not in (line := read_line(self.process.stderr)):
            assert line and "warning" not in line, line
        return line

    def get(self, path):
        host = {"Host": "nmtrace.nmtrace.svc"}
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", headers=host)
        with urllib.request.urlopen(request, timeout=PATIENCE) as answer:
            return answer.read()

    def execute(self, *arguments):
        command = [
            *self.bundle.crun,
            "exec",
            "--cwd",
            self.directory,
            "nmtrace",
            "nmtrace",
            *map(str, arguments),
        ]
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, text=True, timeout=PATIENCE
        )


def test_it_serves_what_the_rules_need_of_other_pods_and_ends_when_told(tmp_path):
    group, prefix = new_container("600M")
    labels = f'container_id="{group.name[15:-6]}",pod_uid="{POD}"'
    hoard("memfds", 0, pause=1000, prefix=prefix)
    leaker = Target([*prefix, *workload("crowd", "leak_one", 12)])
    pod = Pod(tmp_path)
    foretold = re.compile(rf"^nmtrace_cgroup_time_to_limit_seconds.*{labels}", re.M)
    deadline = time.monotonic() + EMULATED_PATIENCE
    while not foretold.search(metrics := pod.get("/metrics").decode()):
        assert time.monotonic() < deadline, metrics
        time.sleep(2)
    needed = set(re.findall(r"\bnmtrace_\w+", (FLEET / "alerts.yaml").read_text()))
    assert len(needed) == 5
    for name in needed:
        assert re.search(rf"^{name}{{.*{labels}", metrics, re.M), name
    assert re.search(rf'^nmtrace_cgroup_row_bytes{{.*{labels},kind="shared"}} [1-9]', metrics, re.M)
    leaker.advance()
    wait_until(lambda: b"leak_one" in gzip.decompress(pod.get("/debug/pprof/heap?gc=1")))
    assert "leak_one" in pod.execute("ctl", leaker.pid, "detail")

    (group / "memory.max").write_text("4M")
    saved = re.search(r"\S+-oom\.nmt", pod.await_line("-oom.nmt"))[0]
    assert "OOM" in pod.execute("explain", saved)
    print("the pod's peak:", int((MOUNT / "nmtrace/memory.peak").read_text()) // MIB, "MiB")

    subprocess.run([*pod.bundle.crun, "kill", "nmtrace", "TERM"], check=True)
    assert pod.process.wait(PATIENCE) == 0 and not pod.process.stdout.read()


def test_the_image_passes_doctor_and_explains_a_process_outside_it(tmp_path):
    bundle = Bundle(tmp_path)
    doctor = bundle.run("doctor")
    assert doctor.returncode == 0 and doctor.stdout.endswith("Ready to trace.\n"), doctor
    assert re.search("ok +processes .*\nok +cgroups ", doctor.stdout)
    target = Target(workload("staged", *LEAK))
    target.advance("running")
    # Under emulation one burst can use up the default budget, and much of the default time.
    result = bundle.run(
        "explain", target.pid, "-d", 30, "--max-overhead=50", namespaces=["network"]
    )
    print(result.stdout, result.stderr)
    assert result.stdout.startswith(leak_verdict())


def test_doctor_says_what_an_ordinary_container_lacks(tmp_path):
    doctor = Bundle(tmp_path).run("doctor", namespaces=["pid", "cgroup"], privileged=False)
    assert doctor.returncode == 1 and re.search("FAIL +privilege .*privileged", doctor.stdout)
    assert re.search("note +processes .*\nnote +cgroups ", doctor.stdout)


@pytest.mark.parametrize("namespaces", [[], ["cgroup"]])
def test_a_debugging_container_names_the_pod_or_says_why_not(tmp_path, namespaces):
    _, prefix = new_container("400M")
    pid, _ = hoard("memfds", 20, prefix=prefix)
    result = Bundle(tmp_path).run(
        "explain", pid, "-d", 2, namespaces=namespaces, cgroup=("/debug", 1 << 30)
    )
    print(result.stdout)
    assert result.returncode == 0 and "20 unmapped memfds" in result.stdout, result.stderr
    assert (f"of pod {POD}" in result.stdout) == (not namespaces)
    assert ("no cgroup with a memory controller is in view" in result.stdout) == bool(namespaces)


def test_as_the_first_process_of_a_pid_namespace_it_still_ends_when_told(tmp_path):
    bundle = Bundle(tmp_path)
    command = bundle.configure(["system"], ["pid"], mounts=[(tmp_path, "/run", "rw")])
    process = spawn(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert read_line(process.stderr).startswith("nmtrace: tracing 0 processes")
    subprocess.run([*bundle.crun, "kill", "nmtrace", "TERM"], check=True)
    assert process.wait(PATIENCE) == 0 and process.stdout.read()
