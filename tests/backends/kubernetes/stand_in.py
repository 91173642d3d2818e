"""A stand-in for the pods of the Kubernetes API. It runs nothing: its user says what becomes of each pod."""

import json
import re
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

RUNNING = {"phase": "Running", "containerStatuses": [{"state": {"running": {}}}]}
SUCCEEDED = {"phase": "Succeeded", "containerStatuses": [{"state": {"terminated": {"exitCode": 0}}}]}


class StandInApi(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pods, self.requests, self.events, self.changed = {}, Counter(), [], threading.Condition()
        # By verb, the Status with which to refuse it.
        self.refusals = {}
        # A watch from an earlier version is refused, and a watch of an earlier generation ends.
        self.oldest_version = self.generation = 0
        self.kubeconfig = folder / "kubeconfig.json"
        context = {"name": "it", "context": {"cluster": "it", "user": "it", "namespace": "diva"}}
        cluster = {"name": "it", "cluster": {"server": f"http://127.0.0.1:{self.server_port}"}}
        config = {"contexts": [context], "clusters": [cluster], "users": [{"name": "it", "user": {"token": "token"}}]}
        self.kubeconfig.write_text(json.dumps(config | {"current-context": "it"}))

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.end_watches()
        self.shutdown()
        self.server_close()

    def record(self, kind, pod):
        with self.changed:
            pod = pod | {"metadata": pod["metadata"] | {"resourceVersion": str(len(self.events) + 1)}}
            self.pods[pod["metadata"]["name"]] = pod
            if kind == "DELETED":
                del self.pods[pod["metadata"]["name"]]
            self.events.append({"type": kind, "object": pod})
            self.changed.notify_all()

    def set_status(self, name, status):
        self.record("MODIFIED", self.pods[name] | {"status": status})

    def end_watches(self, *, forget=False):
        with self.changed:
            self.generation += 1
            self.oldest_version = len(self.events) if forget else self.oldest_version
            self.changed.notify_all()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def _answer(self):
        self.query = dict(parse_qsl(urlsplit(self.path).query))
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        verb = {"POST": "create", "DELETE": "delete", "GET": "watch" if "watch" in self.query else "list"}[self.command]
        with self.server.changed:
            self.server.requests[verb] += 1
        if refusal := self.server.refusals.get(verb):
            return self._send(refusal, refusal["code"])
        return getattr(self, f"_{verb}")(body)

    do_GET = do_POST = do_DELETE = _answer

    def _create(self, pod):
        if pod["metadata"]["name"] in self.server.pods:
            return self._send({"code": 409, "reason": "AlreadyExists"}, 409)
        self.server.record("ADDED", pod | {"status": {"phase": "Pending"}})
        return self._send(pod, 201)

    def _delete(self, _):
        if not (pod := self.server.pods.get(self.path.rpartition("/")[2])):
            return self._send({"code": 404, "reason": "NotFound"}, 404)
        self.server.record("DELETED", pod)
        return self._send(pod)

    def _list(self, _):
        with self.server.changed:
            pods, version = list(filter(self._is_selected, self.server.pods.values())), len(self.server.events)
        end = (start := int(self.query.get("continue", 0))) + int(self.query["limit"])
        metadata = {"resourceVersion": str(version), "continue": str(end) if end < len(pods) else ""}
        self._send({"items": pods[start:end], "metadata": metadata})

    def _watch(self, _):
        api, seen = self.server, int(self.query["resourceVersion"])
        generation, deadline = api.generation, time.monotonic() + int(self.query["timeoutSeconds"])
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if is_expired := seen < api.oldest_version:
            self._stream({"type": "ERROR", "object": {"code": 410, "reason": "Expired"}})
        while not is_expired:
            with api.changed:
                if seen == len(api.events) and generation == api.generation:
                    api.changed.wait(deadline - time.monotonic())
                if generation != api.generation or time.monotonic() >= deadline:
                    break
                events, seen = api.events[seen:], len(api.events)
            for event in events:
                if self._is_selected(event["object"]):
                    self._stream(event)
        self.wfile.write(b"0\r\n\r\n")

    def _is_selected(self, pod):
        labels, selector = pod["metadata"]["labels"], self.query["labelSelector"]
        wanted, unwanted = re.findall(r"([^,]+)=(\w+)", selector), re.findall(r"([^,]+) notin \((.*?)\)", selector)
        return labels.items() >= set(wanted) and not any(labels[key] in names.split(",") for key, names in unwanted)

    def _stream(self, event):
        line = json.dumps(event).encode() + b"\n"
        self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))

    def _send(self, document, status=200):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content := json.dumps(document).encode())))
        self.end_headers()
        self.wfile.write(content)
