"""Serializes a run as the protocol's result."""

from pathlib import PurePosixPath

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.divaservices import documents, jobs, mime_types, result_files
from diva_platform.divaservices.documents import Entry
from diva_platform.divaservices.links import link
from diva_platform.divaservices.services import Service
from diva_platform.errors import Invalid
from diva_platform.files.formats import media_type, safe_name
from diva_platform.manifests.compatibility import accepts
from diva_platform.serializers import runs as run_serializers
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import CallJob, Json, RunStatus

_LOG, _ERROR_LOG = "logFile.txt", "errorLog.txt"
_CLOSED_LOG = b"The log of a closed-source method is shown only to its owner.\n"


def result_path(position: int) -> str:
    return f"data_{position}.json"


def result_link(call_id: str, position: int) -> str:
    return link("results", call_id, f"data_{position}", result_path(position))


def accepted(call_id: str, positions: list[int]) -> Json:
    """Returns the reply to a call. One client looks for `done`, and another for 202; both mean "accepted"."""
    return {
        "results": [{"resultLink": result_link(call_id, position)} for position in positions],
        "resultLink": link("results", f"{call_id}.json"),
        "collection": call_id,
        "resultCollection": jobs.collection_name(call_id),
        "resultCollectionLink": link("collections", jobs.collection_name(call_id)),
        "message": "Accepted",
        "status": "done",
        "statusCode": 202,
    }


class Result:
    """A job's result. The viewer must be allowed to see its run. `files` maps each link's path to its content."""

    def __init__(self, session: Session, who: Viewer, job: CallJob) -> None:
        self._session, self._who, self._job, self._run = session, who, job, job.run
        self.files: dict[str, StoredFile | bytes] = {}
        self._output: list[Json] = []
        run = run_serializers.run(session, who, job.run)
        if not job.run.finished:
            # Two clients treat any status other than "planned" as final.
            self.json = {"status": "planned", "progress": run["status"], "queuePosition": run["queue_position"]}
            return
        if job.run.status is RunStatus.SUCCEEDED:
            failure = self._add_outputs(run.get("report"))
        else:
            failure = run["error"]["message"] if run["error"] else "The run was cancelled."
        self._add_log(failure)
        self.json = {
            "status": "error" if failure else "done",
            "resultLink": result_link(job.call_id, job.position),
            "collectionName": job.call_id,
            "output": self._output,
        } | ({"message": failure} if failure else {})

    def _add_outputs(self, report: Json | None) -> str | None:
        """Returns an error message if the method broke the protocol, and otherwise None."""
        inputs, outputs = documents.entries(Service(self._run.version, self._job.algorithm).description)
        stored = self._run.outputs
        for entry in sorted(outputs, key=lambda entry: entry.tag != "folder"):
            if entry.tag == "folder" and entry.port in stored:
                self._add_folder(stored[entry.port])
            elif entry.tag == "file" and entry.port in stored:
                self._add_declared(entry, stored[entry.port])
        for name, value in (report or {"metrics": {}})["metrics"].items():
            if value is not None:
                self._output.append({"number": {"name": name, "value": value, "mime-type": "text/plain"}})
        result = next((entry.port for entry in inputs if entry.tag == "resultFile"), None)
        return self._add_result_file(stored.get(result), outputs) if result else None

    def _add_result_file(self, result_file: StoredFile | None, outputs: list[Entry]) -> str | None:
        problem = self._add_delivered(result_file) if result_file else "It wrote no result file."
        if problem is None:
            return None
        # Newer methods write their declared files instead. The result file may then be one of those files.
        declared = [entry for entry in outputs if entry.tag != "number"]
        missing = [entry for entry in declared if entry.port not in self._run.outputs]
        ports = self._run.version.manifest.outputs
        if result_file and [entry.tag for entry in missing] == ["file"] and accepts(ports[missing[0].port], "json"):
            self._add_declared(missing.pop(), result_file)
        if missing:
            return f"The method wrote no {missing[0].name}. {problem}"
        return None if declared else problem

    def _add_folder(self, folder: StoredFile) -> None:
        for name, file in self._session.store.blobs.listing(folder).items():
            body = {"name": name, "type": "unknown", "mime-type": media_type(name), "options": {"visualization": False}}
            self._add_file(f"{folder['name']}/{name}", file, body)

    def _add_declared(self, entry: Entry, file: StoredFile) -> None:
        options = {key: value for key, value in entry.options.items() if not key.startswith("mimeType")}
        self._add_file(file["name"], file, entry.body | {"mime-type": media_type(file["name"]), "options": options})

    def _add_delivered(self, result_file: StoredFile) -> str | None:
        try:
            delivered = result_files.read(self._session.store.blobs, result_file)
        except Invalid as error:
            return f"Its result file cannot be read. {error}"
        for one in delivered:
            if one.content is None:
                self._output.append({one.tag: one.body})
                continue
            name, kind = safe_name(one.body["name"], "file"), one.body["mime-type"]
            usual = mime_types.formats_for({"default": kind, "allowed": []})[0]
            self._add_file(name if "." in name or usual == "*" else f"{name}.{usual}", one.content, one.body)
        return None

    def _add_log(self, failure: str | None) -> None:
        session, who, run = self._session, self._who, self._run
        log = run_serializers.log(session, who, run) if policy.sees_log(session, who, run) else _CLOSED_LOG
        if failure:
            self.files.clear()
            self._output.clear()
            log = f"{failure}\n\n".encode(errors="replace") + log
        name = _ERROR_LOG if failure else _LOG
        body = {"name": name, "type": "log", "mime-type": "text/plain", "options": {"visualization": False}}
        self._add_file(name, log, body)

    def _add_file(self, path: str, content: StoredFile | bytes, body: Json) -> None:
        # Clients name a download after its link's last segment, and need an extension there.
        path += "" if PurePosixPath(path).suffix else ".bin"
        while path in self.files or path == result_path(self._job.position):
            path = f"{len(self.files)}/{path}"
        self.files[path] = content
        url = link("results", self._job.call_id, f"data_{self._job.position}", path)
        options = body["options"] | {"filename": PurePosixPath(path).name}
        self._output.append({"file": body | {"url": url, "options": options}})
