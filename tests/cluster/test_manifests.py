"""infra/, against a real Kubernetes API server. It has no nodes, so no pod runs."""

import copy
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import pytest
import requests
import yaml
from typer.main import get_command

from spansweep.cli.main import app
from spansweep.pipelines.search import compile_pipeline
from tests.cluster.service import HOST, Service, free_port

ROOT = Path(__file__).parents[2]
CRDS = ROOT.parent / "shared" / "data" / "crds"
PATH = f"{ROOT / '.venv' / 'cluster' / 'bin'}{os.pathsep}{os.environ['PATH']}"


def program(name):
    return shutil.which(name, path=PATH) or pytest.skip(f"{name} is absent; run make setup-cluster")


def run(*command, stdin=None, check=True):
    result = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert not check or result.returncode == 0, result.stderr
    return result


def fresh_infra(folder):
    return shutil.copytree(ROOT / "infra", folder / "infra", ignore=shutil.ignore_patterns("*.env"))


@pytest.fixture(scope="module")
def infra(tmp_path_factory):
    folder = fresh_infra(tmp_path_factory.mktemp("manifests"))
    run(folder / "new-secrets.sh")
    return folder


@pytest.fixture(scope="module")
def manifests(infra):
    return list(yaml.safe_load_all(run(program("kustomize"), "build", infra / "kustomize").stdout))


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory, manifests):
    """kubectl for a new API server that has KubeRay's resources, and the namespace at the strictest level."""
    if not CRDS.is_dir():
        pytest.skip("KubeRay's schemas in ../shared/data/crds are absent")
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    run("openssl", "genrsa", "-out", key := folder / "accounts.key")
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        store, peer, api = (each.getsockname()[1] for each in sockets)
    etcd = [program("etcd"), f"--data-dir={folder}/etcd", f"--listen-peer-urls=http://127.0.0.1:{peer}"]
    etcd += [f"--{each}-client-urls=http://127.0.0.1:{store}" for each in ("listen", "advertise")]
    server = [program("kube-apiserver"), f"--etcd-servers=http://127.0.0.1:{store}", f"--secure-port={api}"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    server += [f"--cert-dir={folder}", f"--token-auth-file={folder}/tokens.csv", "--authorization-mode=RBAC"]
    server += [f"--service-account-{each}-file={key}" for each in ("key", "signing-key")]
    server += ["--service-account-issuer=test", "--service-cluster-ip-range=10.96.0.0/16"]
    namespace = manifests[0]["metadata"]["namespace"]
    client = [program("kubectl"), f"--server=https://127.0.0.1:{api}", f"--token={token}", f"-n={namespace}"]
    client += [f"--certificate-authority={folder}/apiserver.crt", f"--cache-dir={folder}/cache"]

    def call(*arguments, objects=None, check=True):
        stdin = objects and json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        return run(*client, f"--kubeconfig={os.devnull}", *arguments, stdin=stdin, check=check)

    with ExitStack() as stack, (folder / "log").open("w") as log:
        for command in (etcd, server):
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.kill)

        def until_served(path):
            while call("get", f"--raw={path}", check=False).returncode:
                assert process.poll() is None, (folder / "log").read_text()[-2000:]
                time.sleep(1)

        until_served("/readyz")
        call("apply", "--server-side", f"--filename={CRDS / 'ray.io_rayclusters.yaml'}")
        until_served("/apis/ray.io/v1/rayclusters")
        call("create", "namespace", namespace)
        call("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
        call("apply", "--filename=-", objects=of_kind(manifests, "ServiceAccount", "Role"))
        yield call


def of_kind(manifests, *kinds):
    return [each for each in manifests if each["kind"] in kinds]


def dry_run(kubectl, objects):
    options = ("--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors")
    return kubectl("apply", *options, "--filename=-", objects=objects, check=False)


def pods(manifests):
    """The pods that the controllers would make, by name."""
    [ray] = of_kind(manifests, "RayCluster")
    owners = {
        each["metadata"]["name"]: each["spec"] for each in of_kind(manifests, "Deployment", "StatefulSet")
    }
    owners |= {"head": ray["spec"]["headGroupSpec"], "worker": ray["spec"]["workerGroupSpecs"][0]}
    made = {}
    for name, owner in owners.items():
        pod = made[name] = {"apiVersion": "v1", "kind": "Pod", **copy.deepcopy(owner["template"])}
        pod["metadata"]["name"] = name
        if name in ("head", "worker"):
            pod["metadata"]["labels"]["ray.io/cluster"] = ray["metadata"]["name"]
        for claim in owner.get("volumeClaimTemplates", ()):
            pod["spec"]["volumes"] = [{"name": claim["metadata"]["name"], "emptyDir": {}}]
    return made


@pytest.fixture(scope="module")
def sweep_step(tmp_path_factory):
    compile_pipeline(path := tmp_path_factory.mktemp("pipeline") / "pipeline.yaml")
    _, platform = yaml.safe_load_all(path.read_text())
    return platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]["exec-sweep"]


def test_every_manifest_and_every_pod_passes_a_server_side_dry_run(kubectl, manifests):
    objects = [*manifests, *pods(manifests).values()]
    result = dry_run(kubectl, objects)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("(server dry run)") == len(objects)


@pytest.fixture(scope="module")
def predictor():
    built = run(program("kustomize"), "build", ROOT / "infra" / "kserve").stdout
    [service] = yaml.safe_load_all(built)
    return service["spec"]["predictor"]


def serving_pod(predictor):
    """A predictor is a pod's spec, beside a few keys of KServe's own."""
    spec = copy.deepcopy(predictor)
    metadata = {"name": "serving", "labels": spec.pop("labels"), "annotations": spec.pop("annotations")}
    for key in ("minReplicas", "maxReplicas", "scaleMetric", "scaleTarget"):
        del spec[key]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def test_the_inference_services_pod_passes_a_server_side_dry_run(kubectl, predictor):
    """No package holds KServe's schema, so the API server does not see the InferenceService itself."""
    result = dry_run(kubectl, [serving_pod(predictor)])
    assert result.returncode == 0, result.stderr


def test_the_inference_service_starts_the_server_on_the_port_that_it_probes(predictor, manifests):
    [container] = predictor["containers"]
    assert container["image"].startswith("registry.example.com/spansweep-serve:")
    entrypoint = json.loads(re.findall(r"^ENTRYPOINT (.*)", (ROOT / "Dockerfile.serve").read_text(), re.M)[0])
    command = get_command(app).commands[entrypoint[1]]
    options = command.make_context("serve", [*entrypoint[2:], *container["args"]]).params
    probes = [container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")]
    ports = {container["ports"][0]["containerPort"], *(probe["port"] for probe in probes)}
    assert (options["host"], {options["port"]}) == ("0.0.0.0", ports)
    assert options["workers"] * options["threads"] == int(container["resources"]["requests"]["cpu"])
    held = {each["metadata"]["name"]: each["data"] for each in of_kind(manifests, "ConfigMap")}
    [wanted] = (each["valueFrom"]["configMapKeyRef"] for each in container["env"] if "valueFrom" in each)
    assert wanted["key"] in held[wanted["name"]]


def test_the_dry_run_refuses_a_misspelt_field_and_a_pod_that_runs_as_root(kubectl, manifests):
    [ray], pod = copy.deepcopy(of_kind(manifests, "RayCluster")), pods(manifests)["worker"]
    ray["spec"]["authOptions"]["secretNam"] = "a"
    pod["spec"]["securityContext"]["runAsUser"] = 0
    assert "secretNam" in dry_run(kubectl, [ray]).stderr
    assert "runAsUser=0" in dry_run(kubectl, [pod]).stderr


def test_a_user_may_read_the_clients_secrets_and_forward_ports_and_no_more(kubectl):
    kubectl("create", "rolebinding", "user", "--role=spansweep-user", "--user=user")
    expected = {
        "get secret/spansweep": "yes",
        "create pods --subresource=portforward": "yes",
        "get secret/spansweep-mlflow": "no",
        "list secrets": "no",
        "create pods --subresource=exec": "no",
    }
    answers = {each: kubectl("auth", "can-i", "--as=user", *each.split(), check=False) for each in expected}
    assert {each: answer.stdout.strip() for each, answer in answers.items()} == expected


def test_the_pipeline_finds_its_addresses_and_credentials(manifests, sweep_step):
    missing = set()
    for kind, field in (("ConfigMap", "configMap"), ("Secret", "secret")):
        held = {each["metadata"]["name"]: each["data"] for each in of_kind(manifests, kind)}
        for source in sweep_step[f"{field}AsEnv"]:
            missing |= {key[f"{field}Key"] for key in source["keyToEnv"]} - held[
                source[f"{field}Name"]
            ].keys()
    assert missing == {"HF_TOKEN", "MLFLOW_TRACKING_TOKEN"}


def test_the_network_policies_admit_only_the_callers_that_are_needed(manifests, sweep_step, predictor):
    labels = {
        name.removeprefix("spansweep-"): pod["metadata"]["labels"] for name, pod in pods(manifests).items()
    }
    labels |= {"step": sweep_step["podMetadata"]["labels"], "serving": predictor["labels"], "stranger": {}}

    def chosen(peer):
        return {name for name in labels if peer["podSelector"]["matchLabels"].items() <= labels[name].items()}

    callers = {
        (server, rule.get("ports", [{"port": "any"}])[0]["port"]): set().union(*map(chosen, rule["from"]))
        for policy in of_kind(manifests, "NetworkPolicy")
        for server in chosen(policy["spec"])
        for rule in policy["spec"]["ingress"]
    }
    ray, clients = {"head", "worker"}, {"step", "serving"}
    assert callers == {
        ("postgres", 5432): {"mlflow"},
        ("s3", 8333): {"mlflow", *clients, *ray},
        ("mlflow", 5000): {*clients, *ray},
        **{(node, "any"): ray for node in ray},
        **{(node, 8265): {*clients, *ray} for node in ray},
    }


def test_ray_is_the_images_version_and_its_gpus_scale_to_zero(manifests):
    [ray] = (each["spec"] for each in of_kind(manifests, "RayCluster"))
    assert (ray["rayVersion"], ray["authOptions"]["mode"]) == (version("ray"), "token")
    assert ray["enableInTreeAutoscaling"] and [group["minReplicas"] for group in ray["workerGroupSpecs"]] == [
        0
    ]


def test_mlflow_serves_its_pages_at_the_address_that_browsers_are_given(tmp_path):
    infra = fresh_infra(tmp_path)
    run(infra / "new-secrets.sh")
    file = infra / "kustomize" / "kustomization.yaml"
    file.write_text(file.read_text().replace("UI=http://localhost:5000", "UI=https://mlflow.example.com/"))
    built = of_kind(yaml.safe_load_all(run(program("kustomize"), "build", file.parent).stdout), "ConfigMap")
    [held] = (each["data"] for each in built if each["metadata"]["name"] == "spansweep-mlflow")
    settings = {name: value for name, value in held.items() if name.startswith("MLFLOW_SERVER_")}
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", f"--host={HOST}", f"--port={port}", "--workers=1"]

    def search(host, origin=None):
        """As the UI lists experiments, with the headers that an ingress passes on."""
        url = f"http://{HOST}:{port}/ajax-api/2.0/mlflow/experiments/search"
        return requests.post(url, json={"max_results": 1}, headers={"Host": host, "Origin": origin})

    environment = os.environ | settings | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = Service(
        tmp_path / "log", command, lambda: search("localhost:1").ok, cwd=tmp_path, env=environment
    )
    try:
        server.wait()
        expected = {
            ("mlflow.example.com", "https://mlflow.example.com"): 200,
            ("localhost:5000", "http://localhost:5000"): 200,
            ("spansweep-mlflow:5000", None): 200,
            ("mlflow.example.com", "https://other.example.com"): 403,
            ("other.example.com", None): 403,
        }
        assert {each: search(*each).status_code for each in expected} == expected
    finally:
        server.kill()


def test_there_is_no_default_password(infra, tmp_path):
    def values(folder):
        return {line for file in folder.rglob("*.env") for line in file.read_text().split()}

    other, before = fresh_infra(tmp_path), values(infra)
    assert "secrets/client.env" in run(program("kustomize"), "build", other / "kustomize", check=False).stderr
    for folder in (infra, other):
        run(folder / "new-secrets.sh")
    assert values(infra) == before
    assert values(other) & before == {"MLFLOW_TRACKING_USERNAME=spansweep"}
    assert {file.stat().st_mode & 0o777 for file in other.rglob("*.env")} == {0o600}


def test_the_compose_files_are_valid_and_publish_on_loopback_only(infra, tmp_path):
    def config(folder):
        files = [f"--file={folder / 'compose' / name}" for name in ("compose.yaml", "gpu.yaml")]
        return run(program("docker-compose"), *files, "config", "--format=json", check=False)

    services = json.loads(config(infra).stdout)["services"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert all(Path(volume["source"]).is_file() for volume in services["mlflow"]["volumes"])
    assert "run infra/new-secrets.sh" in config(fresh_infra(tmp_path)).stderr
