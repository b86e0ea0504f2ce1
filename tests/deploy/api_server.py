"""A real kube-apiserver on loopback, with no nodes and no controllers."""

import secrets
import subprocess

import yaml
from processes import free_port


class ApiServer:
    def __init__(self, processes):
        self.folder = folder = processes.folder
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        port, key = free_port(), folder / "account.key"
        self.url = f"https://127.0.0.1:{port}"
        self.token = secrets.token_hex()
        self.certificate = folder / "apiserver.crt"
        (folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        (folder / "kubeconfig").touch()
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        processes.start(
            "etcd",
            [
                "etcd",
                f"--listen-client-urls={etcd}",
                f"--advertise-client-urls={etcd}",
                f"--listen-peer-urls={peer}",
                f"--initial-advertise-peer-urls={peer}",
                f"--initial-cluster=default={peer}",
            ],
        )
        processes.start(
            "kube-apiserver",
            [
                "kube-apiserver",
                f"--etcd-servers={etcd}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                f"--secure-port={port}",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.96.0.0/24",
                f"--cert-dir={folder}",
                f"--token-auth-file={folder}/tokens.csv",
                "--service-account-issuer=rimba-test",
                f"--service-account-key-file={key}",
                f"--service-account-signing-key-file={key}",
            ],
        )
        processes.until("the API server", lambda: self.kubectl("get", "--raw=/readyz").returncode == 0)

    def kubectl(self, *arguments, objects=None):
        return subprocess.run(
            [
                "kubectl",
                f"--kubeconfig={self.folder}/kubeconfig",
                f"--cache-dir={self.folder}/cache",
                f"--server={self.url}",
                f"--certificate-authority={self.certificate}",
                f"--token={self.token}",
                *arguments,
                *(["--filename=-"] if objects else []),
            ],
            input=yaml.safe_dump_all(objects or []),
            capture_output=True,
            text=True,
            check=False,
        )
