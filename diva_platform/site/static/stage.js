// Shows a scene of the API: a tiled page, and what is laid over it. At zoom 0, one unit is one pixel of the image.
import { pathOf } from "./api.js";

const slider = document.querySelector("#opacity");
const message = document.querySelector("#scene-message");
const map = L.map("map", { crs: L.CRS.Simple, minZoom: -7, maxZoom: 3, zoomSnap: 0, zoomDelta: 0.5, attributionControl: false });
const outlines = L.layerGroup().addTo(map);
// By the address of their tiles. The last overlay stays loaded, so that switching back to it is instant.
const overlays = new Map();
let page = null;
let current = null;
let isPlaced = false;
let hasLegend = false;

export const point = (x, y) => L.latLng(-y, x);
const boundsOf = (image) => L.latLngBounds(point(0, 0), point(image.width, image.height));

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

function applyOpacity() {
  for (const [tiles, layer] of overlays) layer.setOpacity(tiles === current ? slider.value : 0);
  // Coloured marks stand out better from a page that is grey and a little darker.
  const dimming = hasLegend ? slider.value : 0;
  if (page) page.getContainer().style.filter = `grayscale(${dimming}) brightness(${1 - dimming / 4})`;
  outlines.invoke("setStyle", { opacity: slider.value, fillOpacity: slider.value / 6 });
}

function addLegend(entries) {
  for (const { colour, meaning } of entries) {
    const [line, swatch] = [document.createElement("li"), document.createElement("i")];
    swatch.style.background = colour;
    line.append(swatch, meaning);
    document.querySelector("#legend").append(line);
  }
  document.querySelector("#overlay-controls").hidden = false;
}

export function say(text) {
  message.textContent = text;
}

// The place and the zoom stay as they are.
export function show(scene) {
  const image = scene.page ?? scene.overlay;
  document.querySelector(".stage").hidden = !image && scene.status === "ready" && !scene.notes.length;
  if (image && !isPlaced) map.invalidateSize().fitBounds(boundsOf(image), { animate: false, padding: [8, 8] });
  isPlaced ||= Boolean(image);
  if (scene.page) page ??= tileLayer(scene.page, 1);
  showOverlay(scene.overlay);
  say(scene.notes.join(" "));
}

export function showOverlay(overlay) {
  const previous = current;
  current = overlay?.tiles;
  hasLegend = overlay?.legend.length > 0;
  document.querySelector("#legend").replaceChildren();
  document.querySelector("#overlay-controls").hidden = true;
  if (overlay) {
    if (!overlays.has(current)) overlays.set(current, tileLayer(overlay, 2));
    for (const [tiles, layer] of overlays) {
      if (overlays.size > 2 && tiles !== current && tiles !== previous) layer.remove(), overlays.delete(tiles);
    }
    addLegend(overlay.legend);
  }
  applyOpacity();
}

// `shapes` are lists of points.
export function outline(shapes, { colour, meaning, closed }) {
  if (!shapes.length || !isPlaced) return;
  for (const shape of shapes) {
    outlines.addLayer((closed ? L.polygon : L.polyline)(shape, { color: colour, weight: closed ? 1.5 : 2.5, interactive: false }));
  }
  addLegend([{ colour, meaning: `${meaning} (${shapes.length})` }]);
  applyOpacity();
}

slider.addEventListener("input", applyOpacity);
