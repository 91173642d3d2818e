// The legend of a scene's shapes, the list that jumps to each error, and the caption of the chosen shape.
import { map } from "./map.js";
import { element } from "./parts.js";
import { draw, highlight, jumpTo, prepare, sampleOf, shapesAt } from "./shapes.js";

// The list holds only so many rows at once, which keeps it fast with thousands.
const PART = 100;
const $ = (selector) => document.querySelector(selector);
const list = $("#shape-list");
const counted = (number) => number.toLocaleString("en");
// By name, so that a verdict stays off in the next submission too.
const switchedOff = new Set();
let verdicts = [];
let shapes = [];
let visible = [];
// The visible errors. A method's result has no verdict that is an error, and lists every shape.
let listed = [];
let start = 0;
let chosen = null;
let lastClick = null;

// As the filters `label` and `figure` write them.
function describeFigure([name, value]) {
  const words = name.replaceAll("_", " ").replace(/\b(iu|ap|f1|f)\b/g, (word) => word.toUpperCase()).replace(/\biou\b/, "IoU");
  const number = value === null ? "–" : Number.isInteger(value) ? value : value.toFixed(4);
  return `${words.charAt(0).toUpperCase()}${words.slice(1)}\u00a0${number}`;
}

function describe(shape, figures = []) {
  const second = [shape.label && shape.verdict.meaning, figures.join(" · ")].filter(Boolean).map((text) => element("small", {}, text));
  return [sampleOf(shape.verdict), element("span", {}, shape.label || shape.verdict.meaning, ...second)];
}

function showPart(first) {
  start = first;
  list.start = start + 1;
  list.replaceChildren(...listed.slice(start, start + PART).map((shape, index) => {
    // Tab stops once in the list, and the arrow keys move within it.
    const row = element("button", { type: "button", className: "key", tabIndex: index ? -1 : 0 }, ...describe(shape));
    row.addEventListener("click", () => goTo(start + index));
    return element("li", {}, row);
  }));
  list.scrollTop = 0;
  $("#list-parts").hidden = listed.length <= PART;
  $("#list-range").textContent = `${counted(start + 1)} to ${counted(Math.min(start + PART, listed.length))}`;
}

function markRow(position) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  if (position < 0) return;
  const hadFocus = list.contains(document.activeElement);
  if (position < start || position >= start + PART) showPart(position - (position % PART));
  const row = list.children[position - start].firstChild;
  list.querySelector("[tabindex='0']").tabIndex = -1;
  row.tabIndex = 0;
  row.setAttribute("aria-current", "true");
  // Only the list scrolls. scrollIntoView would move the page too, away from the picture.
  list.scrollTop = Math.max(Math.min(list.scrollTop, row.offsetTop), row.offsetTop + row.offsetHeight - list.clientHeight);
  if (hadFocus) row.focus({ preventScroll: true });
}

function choose(shape) {
  chosen = shape;
  highlight(shape);
  const position = listed.indexOf(shape);
  const place = position < 0 ? [] : [`${counted(position + 1)} of ${counted(listed.length)}`];
  $("#shape-caption").replaceChildren(...(shape ? describe(shape, [...Object.entries(shape.figures).map(describeFigure), ...place]) : []));
  markRow(position);
}

// The list goes round: after the last comes the first.
function goTo(position) {
  choose(listed.at(position % listed.length));
  jumpTo(chosen);
}

const step = (by) => goTo(listed.includes(chosen) ? listed.indexOf(chosen) + by : by > 0 ? start : -1);

function refresh() {
  const judges = verdicts.some((verdict) => verdict.error);
  visible = shapes.filter((shape) => !switchedOff.has(shape.verdict.name));
  listed = visible.filter((shape) => shape.verdict.error || !judges);
  const total = verdicts.filter((verdict) => verdict.error || !judges).reduce((sum, { count }) => sum + count, 0);
  const share = listed.length < total ? `${counted(listed.length)} of ${counted(total)}` : counted(total);
  $("#list-title").textContent = judges && !total ? "No errors" : `${judges ? "Errors" : "Shapes"} (${share})`;
  $("#listed").hidden = !verdicts.length;
  $("#steps").hidden = list.hidden = !listed.length;
  draw(verdicts, visible);
  showPart(0);
  choose(visible.includes(chosen) ? chosen : null);
}

function legendRow(verdict) {
  const box = element("input", { type: "checkbox", checked: !switchedOff.has(verdict.name) });
  box.addEventListener("change", () => {
    switchedOff[box.checked ? "delete" : "add"](verdict.name);
    refresh();
  });
  const words = [element("span", {}, verdict.meaning), " ", element("b", {}, counted(verdict.count))];
  return element("li", {}, element("label", { className: "key" }, box, sampleOf(verdict), ...words));
}

export function showShapes(scene) {
  ({ verdicts, shapes } = prepare(scene));
  $("#verdicts").replaceChildren(...verdicts.filter((verdict) => verdict.count).map(legendRow));
  refresh();
}

map.on("click", ({ latlng }) => {
  // Where shapes overlap, each further click takes the next.
  const hits = shapesAt(latlng, visible);
  const isAgain = lastClick && map.latLngToContainerPoint(lastClick).distanceTo(map.latLngToContainerPoint(latlng)) < 12;
  lastClick = latlng;
  choose(hits[isAgain ? (hits.indexOf(chosen) + 1) % hits.length : 0] ?? null);
});
list.addEventListener("keydown", (event) => {
  const at = start + [...list.children].indexOf(event.target.parentElement);
  const wanted = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
  if (wanted === undefined) return;
  event.preventDefault();
  goTo(wanted);
});
$("#previous-shape").addEventListener("click", () => step(-1));
$("#next-shape").addEventListener("click", () => step(1));
$("#earlier-part").addEventListener("click", () => goTo(start ? start - PART : listed.length - 1 - ((listed.length - 1) % PART)));
$("#later-part").addEventListener("click", () => goTo(start + PART < listed.length ? start + PART : 0));
document.addEventListener("keydown", (event) => event.key === "Escape" && choose(null));
