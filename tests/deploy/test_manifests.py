"""Puts the manifests to a real API server on loopback. It has no nodes, so no pod runs."""

import copy
import json
import secrets
from contextlib import suppress

import httpx
import pytest
import trustme
import yaml

from newsvec.cli.worker import ROLES
from newsvec.streams.storage.state.checkpoints import INPUTS
from newsvec.workers.cluster.layout import topic_layout
from tests.support.services import Server, free_port

FOLDERS = ["k8s", "k8s/overlays/single-node"]


class Etcd(Server):
    def __init__(self, folder, program):
        super().__init__(folder)
        self.program, self.url = program, f"http://127.0.0.1:{self.port}"

    def command(self):
        return [
            self.program,
            f"--data-dir={self.folder}/data",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        ]

    def ready(self):
        return "ready to serve client requests" in self.log.read_text()


class ApiServer(Server):
    def __init__(self, folder, program, etcd):
        super().__init__(folder)
        self.program, self.etcd, self.url = program, etcd, f"https://127.0.0.1:{self.port}"
        self.token, self.authority = secrets.token_hex(), trustme.CA()
        self.authority.cert_pem.write_to_path(folder / "ca.pem")
        certificate = self.authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "tokens.csv").write_text(f"{self.token},tester,1,system:masters\n")
        (folder / "kubeconfig").touch()  # so that the user's own clusters are out of reach

    def command(self):
        keys = ["tls-cert", "tls-private-key", "service-account-key", "service-account-signing-key"]
        return [
            self.program,
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            f"--etcd-servers={self.etcd.url}",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount",  # no controller makes the default one
            f"--service-account-issuer={self.url}",
            f"--token-auth-file={self.folder}/tokens.csv",
            *(f"--{key}-file={self.folder}/server.pem" for key in keys),
        ]

    def ready(self):
        trust = httpx.create_ssl_context()
        self.authority.configure_trust(trust)
        with suppress(httpx.TransportError):
            headers = {"Authorization": f"Bearer {self.token}"}
            return httpx.get(f"{self.url}/readyz", headers=headers, verify=trust).is_success

    def client_options(self):
        return [
            f"--kubeconfig={self.folder}/kubeconfig",
            f"--cache-dir={self.folder}/cache",
            f"--certificate-authority={self.folder}/ca.pem",
            f"--server={self.url}",
            f"--token={self.token}",
        ]


@pytest.fixture(scope="module")
def dry_run(run, program, tmp_path_factory):
    """Have the server judge some objects, in the namespace that the base declares."""
    folder = tmp_path_factory.mktemp
    with (
        Etcd(folder("etcd"), program("etcd")) as etcd,
        ApiServer(folder("api"), program("kube-apiserver"), etcd) as server,
    ):
        apply = ["kubectl", *server.client_options(), "apply", "--warnings-as-errors"]
        run(*apply, "--filename=k8s/base/namespace.yaml")
        yield lambda objects: run(
            *apply,
            "--dry-run=server",
            "--filename=-",
            input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}),
        )


@pytest.fixture(scope="module", params=FOLDERS)
def objects(request, run):
    return list(yaml.safe_load_all(run("kubectl", "kustomize", request.param)))


def of_kind(objects, *kinds):
    return [item for item in objects if item["kind"] in kinds]


def pods(objects):
    """Return the pod that each workload would make. Pod Security refuses only pods."""
    found = []
    for workload in copy.deepcopy(of_kind(objects, "Deployment", "StatefulSet")):
        pod = workload["spec"]["template"] | {"apiVersion": "v1", "kind": "Pod"}
        pod["metadata"] |= {key: workload["metadata"][key] for key in ("name", "namespace")}
        for claim in workload["spec"].get("volumeClaimTemplates", []):
            name = claim["metadata"]["name"]
            volume = {"name": name, "persistentVolumeClaim": {"claimName": name}}
            pod["spec"].setdefault("volumes", []).append(volume)
        found.append(pod)
    return found


def test_the_server_accepts_every_object_and_pod(dry_run, objects):
    everything = objects + pods(objects)
    assert dry_run(everything).count("(server dry run)") == len(everything)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"securityContext": {}}, 'forbidden: violates PodSecurity "restricted'),
        ({"livenesProbe": {}}, "unknown field"),
        ({"volumeMounts": [{"name": "absent", "mountPath": "/a"}]}, "Not found"),
    ],
)
def test_the_server_refuses_a_planted_fault(dry_run, objects, fault, complaint):
    pod = pods(objects)[0]
    pod["spec"]["containers"][0] |= fault
    with pytest.raises(pytest.fail.Exception, match=complaint):
        dry_run([pod])


def test_each_role_has_a_deployment_with_the_settings_and_no_service_variables(objects):
    [settings] = of_kind(objects, "ConfigMap")
    assert settings["data"]["NEWSVEC_KAFKA"]
    roles = []
    for pod in pods(of_kind(objects, "Deployment")):
        [container] = pod["spec"]["containers"]
        roles.append(pod["metadata"]["labels"]["app.kubernetes.io/component"])
        assert container["args"][:2] == ["worker", roles[-1]]
        assert ("--sharded" in container["args"]) == (roles[-1] == "matcher")
        assert {"configMapRef": {"name": settings["metadata"]["name"]}} in container["envFrom"]
        assert container["ports"][0]["containerPort"] == int(settings["data"]["NEWSVEC_PORT"])
        assert pod["spec"]["enableServiceLinks"] is False
    assert sorted(roles) == sorted(ROLES)


def test_every_service_and_budget_selects_one_workload(objects):
    labels = [pod["metadata"]["labels"] for pod in pods(objects)]
    for item in of_kind(objects, "Service", "PodDisruptionBudget"):
        selector = item["spec"]["selector"].get("matchLabels", item["spec"]["selector"])
        assert sum(selector.items() <= each.items() for each in labels) == 1, item["metadata"]


def test_embedders_scale_up_to_their_partitions(objects):
    [scaler] = of_kind(objects, "HorizontalPodAutoscaler")
    deployments = {item["metadata"]["name"]: item for item in of_kind(objects, "Deployment")}
    scaled = deployments[scaler["spec"]["scaleTargetRef"]["name"]]
    assert "replicas" not in scaled["spec"]  # or each apply would undo the scaling
    partitions, _ = topic_layout()[INPUTS["embedder"]]
    assert scaler["spec"]["maxReplicas"] == partitions
