"""The cluster that scripts/with-kubernetes starts, asked past the backend and as its administrator."""

import json
import os
import subprocess


def kubectl(*arguments, given=None):
    """`given` is sent as JSON."""
    command = [os.environ["TEST_KUBECTL"], "--kubeconfig", os.environ["TEST_ADMIN_KUBECONFIG"], *map(str, arguments)]
    done = subprocess.run(command, input=given and json.dumps(given), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pods(home):
    if not (site := "".join(file.read_text() for file in home.glob("scratch/kubernetes.lock"))):
        return []
    return json.loads(kubectl("get", "--raw", f"/api/v1/pods?labelSelector=diva-platform/site={site}"))["items"]


def sandboxes(home):
    return [pod["metadata"]["name"] for pod in pods(home)]


def variables(home):
    return {}
