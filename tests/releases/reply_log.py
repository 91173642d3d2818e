"""Loaded into a release's web server by `record`. It appends each JSON reply of the API to the file $REPLY_LOG."""

import json
import os
from pathlib import Path

import flask

_logged = set()


@flask.request_finished.connect
def _log(app, response):
    rule = flask.request.url_rule
    # A stored file that happens to be JSON is passed through, and is no reply of the API's own.
    if rule and rule.rule.startswith("/api/") and response.is_json and not response.direct_passthrough:
        line = json.dumps([flask.request.method, rule.rule, response.status_code, response.get_json(silent=True)])
        if line not in _logged:
            _logged.add(line)
            with Path(os.environ["REPLY_LOG"]).open("ab", buffering=0) as log:
                log.write(f"{line}\n".encode())
