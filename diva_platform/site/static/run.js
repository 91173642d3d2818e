// A run's result over the page that it was sent.
import { call } from "./api.js";
import { say, show } from "./stage.js";

call("GET", document.querySelector("[data-scene]").dataset.scene).then(show, (refusal) => say(refusal.message));
