"""The disposable cluster, which is always named by a kubeconfig and a context."""

import ipaddress
import json
from urllib.parse import urlsplit

from tests.e2e.commands import run


class Cluster:
    def __init__(self, kubeconfig, context):
        self._flags = (f"--kubeconfig={kubeconfig}", f"--context={context}", "--namespace=argocd")

    def kubectl(self, *arguments):
        _, output = run("kubectl", *self._flags, *arguments)
        return output

    def read(self, *arguments):
        return json.loads(self.kubectl(*arguments, "--output=json"))

    def endpoint(self):
        """The context's entry under `clusters`. This reads only the kubeconfig."""
        return self.read("config", "view", "--minify")["clusters"][0]["cluster"]

    def objects(self, kinds):
        return self.read("get", kinds, "--all-namespaces")["items"]

    def argocd_settings(self):
        return self.read("get", "configmap", "argocd-cm").get("data", {})

    def restore_argocd_settings(self, settings):
        data = dict.fromkeys(self.argocd_settings()) | settings
        self.kubectl("patch", "configmap", "argocd-cm", "--type=merge", f"--patch={json.dumps({'data': data})}")


def is_loopback(endpoint):
    if "proxy-url" in endpoint:
        return False
    host = urlsplit(endpoint["server"]).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
