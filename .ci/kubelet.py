"""Runs a Kubernetes namespace's pods as local processes, for .ci/chart. It needs no container engine.

    kubelet.py API_URL NAMESPACE DIR NETWORK REPOSITORY=PROGRAM...

DIR has the API's `token` and `api/apiserver.crt`. Each PROGRAM stands in for every image of its REPOSITORY.
NETWORK is the first three numbers of a /24 whose addresses are all this machine's. Each pod gets one of them,
and a bubblewrap sandbox in which PROGRAM is process 1 under a read-only root, with the pod's user, arguments,
environment and volumes. A hosts file stands in for the DNS of headless services. Probes decide what is ready,
and a deletion is a SIGTERM with the pod's grace period. Output goes to DIR/logs/POD, and each end of a
process to DIR/exits.
"""

import base64
import contextlib
import itertools
import json
import os
import re
import signal
import ssl
import subprocess
import sys
import threading
import time
import traceback
import urllib.request
from pathlib import Path
from typing import Any

Json = Any
POLL_SECONDS = 0.2


class Api:
    def __init__(self, url: str, namespace: str, folder: Path) -> None:
        self.base = f"{url}/api/v1/namespaces/{namespace}/"
        self.token = (folder / "token").read_text().strip()
        self.tls = ssl.create_default_context(cafile=folder / "api/apiserver.crt")

    def call(self, path: str, method: str = "GET", body: Json = None) -> Json:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.base + path, data, headers, method=method)
        with urllib.request.urlopen(request, context=self.tls, timeout=30) as response:
            return json.load(response)

    def secret(self, name: str) -> dict[str, bytes]:
        return {key: base64.b64decode(text) for key, text in self.call(f"secrets/{name}")["data"].items()}

    def config_map(self, name: str) -> dict[str, bytes]:
        return {key: text.encode() for key, text in self.call(f"configmaps/{name}")["data"].items()}


def expand(text: str, environment: dict[str, str]) -> str:
    return re.sub(r"\$\((\w+)\)", lambda found: environment.get(found[1], found[0]), text)


class Pod:
    def __init__(
        self, api: Api, manifest: Json, address: str, folder: Path, programs: dict[str, str]
    ) -> None:
        self.api, self.address, self.folder = api, address, folder
        self.name, self.spec = manifest["metadata"]["name"], manifest["spec"]
        self.labels = manifest["metadata"].get("labels", {})
        (self.container,) = self.spec["containers"]
        self.program = programs[self.container["image"].partition(":")[0]]
        self.is_deleted, self.is_ready = threading.Event(), False

    def environment(self) -> dict[str, str]:
        fields = {"metadata.name": self.name, "spec.nodeName": self.address}
        fields |= {"status.podIP": self.address, "status.hostIP": self.address}
        fields |= {f"metadata.labels['{name}']": value for name, value in self.labels.items()}
        found = {"PATH": "/usr/local/bin"}
        for variable in self.container.get("env", []):
            match variable.get("valueFrom"):
                case None:
                    value = expand(variable["value"], found)
                case {"fieldRef": {"fieldPath": path}}:
                    value = fields[path]
                case {"secretKeyRef": {"name": name, "key": key}}:
                    value = self.api.secret(name)[key].decode()
                case other:
                    raise NotImplementedError(other)
            found[variable["name"]] = value
        return found

    def fill(self, volume: Json) -> Path:
        """Lays the files out as the kubelet does: links, through `..data`, into a hidden folder."""
        path = self.folder / "volumes" / self.address / str(volume["name"])
        path.mkdir(parents=True)
        match volume:
            case {"emptyDir": _}:
                return path
            case {"secret": source}:
                files = self.api.secret(source["secretName"])
            case {"configMap": source}:
                files = self.api.config_map(source["name"])
            case _:
                raise NotImplementedError(volume)
        (path / "..first").mkdir()
        (path / "..data").symlink_to("..first")
        for item in source.get("items") or [{"key": key, "path": key} for key in files]:
            (path / "..first" / item["path"]).write_bytes(files[item["key"]])
            (path / "..first" / item["path"]).chmod(source["defaultMode"])
            (path / item["path"]).symlink_to(f"..data/{item['path']}")
        return path

    def command(self) -> list[str]:
        words = ["bwrap", "--die-with-parent", "--unshare-user", "--unshare-pid", "--as-pid-1", "--clearenv"]
        words += ["--uid", str(self.spec["securityContext"].get("runAsUser", 10001))]
        words += ["--proc", "/proc", "--dev", "/dev", "--ro-bind", str(self.folder / "etc"), "/etc"]
        for library in ["/usr/lib", "/usr/lib64", "/lib", "/lib64"]:
            words += ["--ro-bind-try", library, library]
        words += ["--ro-bind", self.program, "/usr/local/bin/worldmesh", "--dir", "/var/lib/worldmesh"]
        words += ["--tmpfs", "/etc/worldmesh"]
        volumes = {volume["name"]: self.fill(volume) for volume in self.spec.get("volumes", [])}
        for mount in self.container.get("volumeMounts", []):
            bind = "--ro-bind" if mount.get("readOnly") else "--bind"
            words += [bind, str(volumes[mount["name"]]), mount["mountPath"]]
        environment = self.environment()
        for name, value in environment.items():
            words += ["--setenv", name, value]
        words += ["--remount-ro", "/", "--chdir", self.container.get("workingDir", "/var/lib/worldmesh")]
        return [*words, "worldmesh", *(expand(word, environment) for word in self.container["args"])]

    def passes(self, kind: str) -> bool:
        if kind not in self.container:
            return True
        probe = self.container[kind]
        ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        url = f"http://{self.address}:{ports[probe['httpGet']['port']]}{probe['httpGet']['path']}"
        with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=probe["timeoutSeconds"]):
            return True
        return False

    def report(self, phase: str, is_ready: bool) -> None:
        self.is_ready = is_ready
        condition = {"type": "Ready", "status": str(is_ready)}
        status = {"phase": phase, "podIP": self.address, "hostIP": self.address, "conditions": [condition]}
        self.api.call(f"pods/{self.name}/status", "PATCH", {"status": status})

    def watch(self, sandbox: subprocess.Popen[bytes]) -> None:
        """Returns when the process has ended."""
        while sandbox.poll() is None and not self.is_deleted.wait(POLL_SECONDS):
            probes = ["startupProbe", "livenessProbe", "readinessProbe"]
            if not self.is_ready and all(map(self.passes, probes)):
                self.report("Running", True)
        if sandbox.poll() is None:
            deadline = time.monotonic() + self.spec["terminationGracePeriodSeconds"]
            if hook := self.container.get("lifecycle", {}).get("preStop"):
                time.sleep(hook["sleep"]["seconds"])
            for child in Path(f"/proc/{sandbox.pid}/task/{sandbox.pid}/children").read_text().split():
                os.kill(int(child), signal.SIGTERM)
            try:
                sandbox.wait(deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                sandbox.kill()

    def run(self) -> None:
        binding = {"metadata": {"name": self.name}, "target": {"kind": "Node", "name": self.address}}
        self.api.call(f"pods/{self.name}/binding", "POST", binding)
        command = self.command()
        while not self.is_deleted.is_set():
            self.report("Running", False)
            with (self.folder / "logs" / self.name).open("ab") as log:
                sandbox = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            self.watch(sandbox)
            with (self.folder / "exits").open("a") as exits:
                print(self.name, sandbox.wait(), file=exits)
            if self.spec["restartPolicy"] == "Never":
                self.report("Failed" if sandbox.returncode else "Succeeded", False)
                # The API server deletes a pod that has ended without waiting for its kubelet.
                return
            self.is_deleted.wait(1)
        self.labels = {}
        self.api.call(f"pods/{self.name}", "DELETE", {"gracePeriodSeconds": 0})


def hosts(services: list[Json], pods: list[Pod]) -> str:
    lines = ["127.0.0.1 localhost"]
    for service, pod in itertools.product(services, pods):
        spec, name, namespace = service["spec"], service["metadata"]["name"], service["metadata"]["namespace"]
        is_listed = pod.is_ready or spec.get("publishNotReadyAddresses")
        if spec["clusterIP"] == "None" and is_listed and spec["selector"].items() <= pod.labels.items():
            domain = f"{name}.{namespace}.svc.cluster.local"
            lines.append(f"{pod.address} {domain} {name}.{namespace}.svc {name}.{namespace} {name}")
            if pod.spec.get("subdomain") == name:
                lines.append(f"{pod.address} {pod.spec['hostname']}.{domain}")
    return "\n".join(lines) + "\n"


def fail(failure: threading.ExceptHookArgs) -> None:
    traceback.print_exception(failure.exc_value)
    os._exit(1)


def main(url: str, namespace: str, directory: str, network: str, *images: str) -> None:
    programs = dict(image.split("=", 1) for image in images)
    folder, threading.excepthook = Path(directory), fail
    api, etc = Api(url, namespace, folder), folder / "etc"
    (etc / "worldmesh").mkdir(parents=True)
    (folder / "logs").mkdir()
    (etc / "nsswitch.conf").write_text("hosts: files\n")
    (etc / "host.conf").write_text("multi on\n")

    pods: dict[str, Pod] = {}
    while True:
        new = []
        for manifest in api.call("pods")["items"]:
            uid = manifest["metadata"]["uid"]
            if uid not in pods:
                pods[uid] = Pod(api, manifest, f"{network}.{len(pods) + 1}", folder, programs)
                new.append(pods[uid])
            if "deletionTimestamp" in manifest["metadata"]:
                pods[uid].is_deleted.set()
        (etc / "hosts.new").write_text(hosts(api.call("services")["items"], list(pods.values())))
        (etc / "hosts.new").replace(etc / "hosts")
        for pod in new:
            threading.Thread(target=pod.run, daemon=True).start()
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    main(*sys.argv[1:])
