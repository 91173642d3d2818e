"""The API explorer. It acts with the token that it is given, or else as whoever is logged in to the site."""

from pathlib import Path

import flask
import flask_swagger_ui

from diva_platform.accounts import sessions
from diva_platform.api import context

_FILES = Path(flask_swagger_ui.__file__).with_name("dist")
_PAGE = """<!doctype html>
<html lang="en">
<title>diva-platform API</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<link rel="stylesheet" href="explorer/swagger-ui.css">
<style>
body { margin: 0; }
body > header { display: flex; flex-wrap: wrap; justify-content: space-between; gap: .4rem 2rem; padding: .8rem 20px;
  border-bottom: 1px solid #e0ddd4; font: .92rem/1.5 system-ui, sans-serif; }
body > header a { color: #0b5f9a; }
</style>
<header>
  <a href="{{ request.script_root }}/">← Back to the site</a>
  <span id="who" data-csrf-token="{{ csrf_token }}">
  {% if me.id %}You are logged in as {{ me.name }}. A token under Authorize takes the place of that.
  {% else %}<a href="{{ request.script_root }}/login?next={{ (request.script_root ~ request.path)|urlencode }}">Log
  in</a>, or give a token under Authorize.{% endif %}
  </span>
</header>
<main id="explorer"></main>
<script src="explorer/swagger-ui-bundle.js"></script>
<script src="explorer/start.js"></script>
"""
_SCRIPT = """
let token = null;
// The document depends on the token, so it is fetched again once one is given.
const again = (action, system) => (given) => {
  token = given.token ? given.token.value : null;
  system.specActions.download("openapi.json");
  return action(given);
};
// Another tab may have logged in or out since this page came.
async function csrfToken() {
  const page = await fetch("explorer").then((reply) => reply.text(), () => "");
  const who = new DOMParser().parseFromString(page, "text/html").querySelector("#who");
  if (who) document.querySelector("#who").replaceWith(who);
  return document.querySelector("#who").dataset.csrfToken;
}
SwaggerUIBundle({
  dom_id: "#explorer",
  url: "openapi.json",
  validatorUrl: null,
  filter: true,
  // The CSRF token is of no use in the curl line.
  showMutatedRequest: false,
  plugins: [() => ({ statePlugins: { auth: { wrapActions: { authorize: again, logout: again } } } })],
  requestInterceptor: async (request) => {
    if (token) request.headers.Authorization = `Bearer ${token}`;
    else if ((request.method ?? "GET") !== "GET") request.headers["X-CSRF-Token"] = await csrfToken();
    return request;
  },
});
"""
_POLICY = "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


def page() -> flask.Response:
    key = flask.request.cookies.get(context.COOKIE)
    csrf_token = sessions.csrf_token(key) if key else ""
    text = flask.render_template_string(_PAGE, me=context.logged_in(), csrf_token=csrf_token)
    return flask.Response(text, headers={"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"})


def file(name: str) -> flask.Response:
    if name == "start.js":
        return flask.Response(_SCRIPT, mimetype="text/javascript")
    return flask.send_from_directory(_FILES, name)
