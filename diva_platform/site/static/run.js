// A run's result over the page that it was sent: an output image, or the regions and lines of a PAGE file.
import { call } from "./api.js";
import { outline, point, say, show } from "./stage.js";

const MAX_SHAPES = 5000;
const PAGE_PARTS = {
  "TextRegion > Coords": { colour: "#cc79a7", meaning: "Text regions", closed: true },
  "TextLine > Coords": { colour: "#0072b2", meaning: "Text lines", closed: true },
  "TextLine > Baseline": { colour: "#d55e00", meaning: "Baselines", closed: false },
};

function pointsOf(element) {
  // Older PAGE files have an element for each point.
  const pairs = element.getAttribute("points")?.trim().split(/\s+/).map((pair) => pair.split(","))
    ?? [...element.children].map((child) => [child.getAttribute("x"), child.getAttribute("y")]);
  const numbers = pairs.map(([x, y]) => [parseFloat(x), parseFloat(y)]).filter((pair) => pair.every(Number.isFinite));
  return numbers.map(([x, y]) => point(x, y));
}

try {
  const scene = await call("GET", document.querySelector("[data-scene]").dataset.scene);
  show(scene);
  const file = document.querySelector("[data-lines]");
  if (file && scene.page) {
    // The parsed file is only read, and never joins this page.
    const xml = new DOMParser().parseFromString(await (await fetch(file.href)).text(), "application/xml");
    for (const [selector, style] of Object.entries(PAGE_PARTS)) {
      outline([...xml.querySelectorAll(selector)].slice(0, MAX_SHAPES).map(pointsOf).filter((shape) => shape.length > 1), style);
    }
  }
} catch (refusal) {
  say(refusal.message);
}
