// Shows a scene of the API: a tiled page, and the picture and shapes that are laid over it.
import { pathOf } from "./api.js";
import { boundsOf, map } from "./map.js";
import { element } from "./parts.js";
import { showShapes } from "./shape_controls.js";
import { extentOf, setShapeOpacity } from "./shapes.js";

const $ = (selector) => document.querySelector(selector);
const slider = $("#opacity");
const pictureSwitch = $("#picture-switch input");
// An image that is so many times as wide as high shows one line.
const STRIP = 5;
const NOTHING = { page: null, overlay: null, size: null, verdicts: [], shapes: [], coloured: [], notes: [] };
// By the address of their tiles. The last overlay stays loaded, so that switching back to it is instant.
const overlays = new Map();
// Stands in for a page that there is not, or that may not be seen.
const sheet = L.rectangle(boundsOf({ width: 1, height: 1 }), { stroke: false, fillColor: "#d8d8d8", fillOpacity: 1, interactive: false, pane: "sheet" });
map.createPane("sheet").style.zIndex = 100;
let page = null;
let scene = NOTHING;
let frame = null;

function tileLayer(image, zIndex) {
  // A tile takes half its pixels on the screen, which keeps it sharp on dense displays and between zoom levels.
  const layer = L.tileLayer(pathOf(image.tiles), {
    tileSize: image.tile_pixels / 2,
    level: (tile) => -tile.z - 1,
    minZoom: map.getMinZoom(),
    minNativeZoom: -image.levels,
    maxNativeZoom: -1,
    bounds: boundsOf(image),
    updateWhenZooming: false,
    zIndex,
  });
  return layer.on("tileerror", () => say("Some tiles did not load. Reload the page.")).addTo(map);
}

// Shapes lead, so beside them the picture shows only when it is asked for.
const shownOverlay = () => (!scene.shapes.length || pictureSwitch.checked ? scene.overlay : null);

function applyOpacity() {
  const overlay = shownOverlay();
  for (const [tiles, layer] of overlays) layer.setOpacity(tiles === overlay?.tiles ? slider.value : 0);
  // Coloured marks stand out better from a page that is grey and a little darker.
  const dimming = overlay?.legend.length || scene.shapes.length ? slider.value : 0;
  if (page) page.getContainer().style.filter = `grayscale(${dimming}) brightness(${1 - dimming / 4})`;
  setShapeOpacity(slider.value);
}

function showOverlay() {
  const overlay = shownOverlay();
  if (overlay) {
    const layer = overlays.get(overlay.tiles) ?? tileLayer(overlay, 2);
    // A map keeps its order, so the first is the one that was shown longest ago.
    overlays.delete(overlay.tiles);
    overlays.set(overlay.tiles, layer);
    const [[tiles, oldest]] = overlays;
    if (overlays.size > 2) oldest.remove(), overlays.delete(tiles);
  }
  $("#legend").replaceChildren(...(overlay?.legend ?? []).map(({ colour, meaning }) => {
    const swatch = element("i");
    swatch.style.background = colour;
    return element("li", { className: "key" }, swatch, meaning);
  }));
  applyOpacity();
}

function showLayers(shown) {
  scene = shown;
  $("#overlay-controls").hidden = !scene.overlay && !scene.verdicts.length;
  $("#picture-switch").hidden = !(scene.overlay && scene.shapes.length);
  $("#scene-notes").hidden = !scene.notes.length;
  $("#scene-notes span").textContent = scene.notes.join(" ");
  $("#scene-notes a").hidden = !scene.terms_url;
  if (scene.terms_url) $("#scene-notes a").href = pathOf(scene.terms_url).replace(/\/api(\/datasets\/[^/]+)$/, "$1");
  $("#coloured").hidden = !scene.coloured.length;
  $("#coloured").replaceChildren(...scene.coloured.map(({ url, name }) => {
    const link = element("a", { href: pathOf(url), download: "" }, name);
    return element("li", {}, link, " ", element("span", { className: "quiet" }, "in visible colours"));
  }));
  showShapes(scene);
  showOverlay();
}

const showWholePage = () => map.fitBounds(boundsOf(frame), { animate: false, padding: [8, 8] });

// With `retry`, the message has a button that calls it.
export function say(text, retry) {
  const button = retry ? [" ", element("button", { type: "button", className: "small", onclick: retry }, "Try again")] : [];
  $("#scene-message").replaceChildren(text, ...button);
  if (retry) $(".stage").hidden = false;
}

// Leaves only the page.
export const clear = () => showLayers(NOTHING);

// The place and the zoom stay as they are, unless the picture's room has changed.
export function show(shown) {
  const isPlaced = Boolean(frame);
  frame = shown.page ?? shown.overlay ?? extentOf(shown) ?? frame;
  $(".stage").hidden = !frame && shown.status === "ready";
  $(".viewer").classList.toggle("strip", Boolean(frame) && frame.width > STRIP * frame.height);
  const size = map.getSize();
  map.invalidateSize();
  if (frame && !(isPlaced && size.equals(map.getSize()))) showWholePage();
  // A method's image is as much its result as its shapes are.
  if (shown.verdicts.length && !shown.verdicts.some((verdict) => verdict.error)) pictureSwitch.checked = true;
  if (shown.page) page ??= tileLayer(shown.page, 1);
  if (frame && !page) sheet.setBounds(boundsOf(frame)).addTo(map);
  showLayers(shown);
  say("");
}

slider.addEventListener("input", applyOpacity);
pictureSwitch.addEventListener("change", showOverlay);
$("#whole-page").addEventListener("click", showWholePage);
