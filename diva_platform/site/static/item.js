// The error viewer. Switching submissions swaps the errors and the figures, and leaves the page where it is.
import { call, fetchPage, pause } from "./api.js";
import { clear, say, show } from "./stage.js";

const viewer = document.querySelector(".viewer");
const choice = document.querySelector("#submission");
const problem = document.querySelector("#switch-problem");
const pages = new Map([[choice.value, document.cloneNode(true)]]);
const scenes = new Map();
// The addresses of the entry whose figures are in the page, and of the one before it.
let shown = choice.value;
let other = choice.options[1]?.value;
// Counts the switches, so that the late reply to an earlier one is never shown.
let switches = 0;

async function showScene(isWanted) {
  const address = document.querySelector("#figures").dataset.scene;
  while (!scenes.has(address) && isWanted()) {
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
    }
  }
  if (isWanted() && scenes.get(address).differences) await showDifferences(isWanted);
  if (isWanted()) show(scenes.get(address));
}

// The server lays them out, so a page that was made before the item was drawn is fetched again.
async function showDifferences(isWanted) {
  const url = shown;
  if (!document.querySelector("#figures[data-drawn]")) {
    pages.set(url, await fetchPage(url));
    if (isWanted()) replacePart("#figures", url);
  }
  viewer.classList.add("textual");
}

function replacePart(part, url) {
  document.querySelector(part).replaceWith(pages.get(url).querySelector(part).cloneNode(true));
}

function showFigures(url) {
  if (url !== shown) {
    for (const part of ["#heading", "#figures"]) replacePart(part, url);
    document.title = pages.get(url).title;
    history.replaceState(null, "", url);
    [other, shown] = [shown, url];
  }
  choice.value = url;
  viewer.classList.remove("switching");
}

// Whatever belongs to the entry before goes at once. If the new one cannot be had, the selector goes back with it.
async function switchTo(url) {
  const own = ++switches;
  const isWanted = () => own === switches;
  choice.value = url;
  const name = choice.selectedOptions[0].text;
  problem.textContent = "";
  viewer.classList.add("switching");
  clear();
  say(`Loading ${name}…`);
  try {
    if (!pages.has(url)) pages.set(url, await fetchPage(url));
  } catch (refusal) {
    if (isWanted()) problem.textContent = `${name} did not load. ${refusal.message}`;
  }
  if (!isWanted()) return;
  showFigures(pages.has(url) ? url : shown);
  await showScene(isWanted).catch((refusal) => isWanted() && say(refusal.message, () => switchTo(shown)));
}

const switchBack = () => other && switchTo(choice.value === shown ? other : shown);
choice.addEventListener("change", () => switchTo(choice.value));
document.querySelector("#switch").addEventListener("click", switchBack);
document.addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() !== "x" || event.ctrlKey || event.metaKey || event.altKey) return;
  // In the selector, a letter would also choose the entry that starts with it.
  event.preventDefault();
  switchBack();
});
switchTo(shown);
