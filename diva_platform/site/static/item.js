// The error viewer. Switching submissions swaps the picture and the figures, and leaves the page where it is.
import { call, fetchPage, pause } from "./api.js";
import { say, show, showOverlay } from "./stage.js";

const choice = document.querySelector("#submission");
const pages = new Map([[choice.value, document.cloneNode(true)]]);
const scenes = new Map();
let shown = choice.value;
let other = choice.options[1]?.value;

async function showScene(address) {
  const isWanted = () => document.querySelector("#figures").dataset.scene === address;
  while (!scenes.has(address)) {
    // When the evaluator is busy with other pictures, the page can be shown meanwhile.
    const scene = await call("POST", address).catch((refusal) => {
      if (refusal.status === 429) return call("GET", address);
      throw refusal;
    });
    if (scene.status === "ready") scenes.set(address, scene);
    else if (isWanted()) {
      show(scene);
      say("The evaluator is drawing the errors…");
      await pause(scene.status === "drawing" ? 0.5 : 3);
    } else return;
  }
  if (isWanted()) show(scenes.get(address));
}

async function switchTo(url) {
  [other, shown, choice.value] = [shown, url, url];
  if (!pages.has(url)) pages.set(url, await fetchPage(url));
  if (shown !== url) return;
  for (const part of ["#heading", "#figures"]) {
    document.querySelector(part).replaceWith(pages.get(url).querySelector(part).cloneNode(true));
  }
  document.title = pages.get(url).title;
  history.replaceState(null, "", url);
  const address = document.querySelector("#figures").dataset.scene;
  if (!scenes.has(address)) showOverlay(null);
  await showScene(address);
}

const tell = (refusal) => say(refusal.message);
const switchBack = () => other && switchTo(other).catch(tell);
choice.addEventListener("change", () => switchTo(choice.value).catch(tell));
document.querySelector("#switch").addEventListener("click", switchBack);
document.addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() === "x" && !event.ctrlKey && !event.metaKey && !event.altKey) switchBack();
});
showScene(document.querySelector("#figures").dataset.scene).catch(tell);
