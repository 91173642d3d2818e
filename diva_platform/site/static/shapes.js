// Draws shapes on the map, and finds those under a pointer. All shapes of one verdict are a single SVG path, so that
// thousands stay fast, and a stroke has the same width on the screen at every zoom.
import { map, point } from "./map.js";

// Errors take these in turn, and so do the other verdicts, whose strokes are thinner.
const DASHES = [null, "12 6", "2 6", "10 6 0.1 6", "6 6", "24 6", "10 6 0.1 6 0.1 6", "2 5 2 12"];
const REACH_PIXELS = 12;
const MAX_SIDE = 30_000;
const renderer = L.svg({ padding: 0.3 });
const drawn = L.layerGroup().addTo(map);
const mark = L.layerGroup().addTo(map);
const markRenderer = L.svg({ pane: "markerPane" });

function isLight(colour) {
  const [red, green, blue] = colour.match(/\w\w/g).map((part) => parseInt(part, 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 145;
}

// A stroke lies on a wider one, which keeps it apart from both ink and paper.
function strokesOf(verdict, all) {
  const weight = verdict.error ? 3.5 : all.some((one) => one.error) ? 1.75 : 2.5;
  const dashArray = DASHES[all.filter((one) => one.error === verdict.error).indexOf(verdict) % DASHES.length];
  return [
    { color: isLight(verdict.colour) ? "#000" : "#fff", weight: weight + 1.75, fill: false },
    { color: verdict.colour, weight, dashArray, fillOpacity: verdict.error ? 0.15 : 0, fillRule: "nonzero" },
  ];
}

function boxAround(points) {
  const box = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const [x, y] of points) {
    [box.left, box.right] = [Math.min(box.left, x), Math.max(box.right, x)];
    [box.top, box.bottom] = [Math.min(box.top, y), Math.max(box.bottom, y)];
  }
  return box;
}

// The size of the page for a scene that has no image, or null if it has no shapes either.
export function extentOf({ size, shapes }) {
  if (!shapes.length) return null;
  if (size) return { width: size[0], height: size[1] };
  const { left, top, right, bottom } = boxAround(shapes.flatMap((shape) => shape.points));
  // The shapes get the margin on the far side that they have on the near one.
  const side = (near, far) => Math.min(Math.max(far + Math.max(near, 0), 1), MAX_SIDE);
  return { width: side(left, right), height: side(top, bottom) };
}

// Returns the scene's verdicts with their strokes, and its shapes in the pixels of the image under them.
export function prepare(scene) {
  const image = scene.page ?? scene.overlay;
  const [wider, taller] = image && scene.size ? [image.width / scene.size[0], image.height / scene.size[1]] : [1, 1];
  const verdicts = new Map(scene.verdicts.map((one) => [one.name, { ...one, strokes: strokesOf(one, scene.verdicts) }]));
  const shapes = scene.shapes.map((shape) => {
    let points = shape.points.map(([x, y]) => [x * wider, y * taller]);
    const box = boxAround(points);
    if (shape.type === "box") points = [[box.left, box.top], [box.right, box.top], [box.right, box.bottom], [box.left, box.bottom]];
    // Leaflet draws nothing for a single point, so that becomes a speck.
    if (box.left === box.right && box.top === box.bottom) points = [points[0], [box.left + 0.5, box.top]];
    return { ...shape, ...box, points, verdict: verdicts.get(shape.verdict), isClosed: shape.type !== "line" && points.length > 2 };
  });
  return { verdicts: [...verdicts.values()], shapes };
}

function addPaths(group, shapes, style) {
  for (const [isClosed, path] of [[true, L.polygon], [false, L.polyline]]) {
    const parts = shapes.filter((shape) => shape.isClosed === isClosed).map((shape) => shape.points.map(([x, y]) => point(x, y)));
    if (parts.length) group.addLayer(path(parts, { renderer, interactive: false, smoothFactor: 0.5, ...style }));
  }
}

// Errors come out on top.
export function draw(verdicts, shapes) {
  drawn.clearLayers();
  for (const verdict of [...verdicts].sort((one, other) => one.error - other.error)) {
    const own = shapes.filter((shape) => shape.verdict === verdict);
    for (const stroke of verdict.strokes) addPaths(drawn, own, stroke);
  }
}

// Draws the shape again over all others, with a broad rim. Null takes that away.
export function highlight(shape) {
  mark.clearLayers();
  if (!shape) return;
  const [casing, stroke] = shape.verdict.strokes;
  const rim = { ...casing, color: casing.color === "#fff" ? "#000" : "#fff", weight: 12, className: "chosen-shape" };
  for (const style of [rim, { ...casing, weight: 7 }, { ...stroke, weight: 3 }]) addPaths(mark, [shape], { ...style, renderer: markRenderer });
}

export function jumpTo(shape) {
  const { x, y } = map.getSize();
  const bounds = L.latLngBounds(point(shape.left, shape.top), point(shape.right, shape.bottom));
  // The caption covers the bottom of the map, and a small shape is easier to judge with its neighbours.
  map.fitBounds(bounds, { animate: false, maxZoom: 0.5, paddingTopLeft: [x / 12, y / 5], paddingBottomRight: [x / 12, y / 3] });
}

export function setShapeOpacity(opacity) {
  map.getPane("overlayPane").style.opacity = opacity;
}

function isInside({ x, y }, points) {
  let crossings = 0;
  points.forEach(([x1, y1], index) => {
    const [x0, y0] = points.at(index - 1);
    if (y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0)) crossings++;
  });
  return crossings % 2 === 1;
}

function distanceToOutline(at, { points, isClosed }) {
  let nearest = Infinity;
  for (let index = isClosed ? 0 : 1; index < points.length; index++) {
    nearest = Math.min(nearest, L.LineUtil.pointToSegmentDistance(at, L.point(points.at(index - 1)), L.point(points[index])));
  }
  return nearest;
}

// The shapes that hold the place or pass within a finger's reach of it, those with the nearest outline first.
export function shapesAt(place, shapes) {
  const [at, reach] = [L.point(place.lng, -place.lat), REACH_PIXELS / 2 ** map.getZoom()];
  return shapes
    .filter(({ left, top, right, bottom }) => at.x > left - reach && at.x < right + reach && at.y > top - reach && at.y < bottom + reach)
    .map((shape) => ({ shape, distance: distanceToOutline(at, shape), holds: shape.isClosed && isInside(at, shape.points) }))
    .filter(({ distance, holds }) => holds || distance <= reach)
    // A shape that is merely near yields to one that holds the place, unless it is a line, which holds nothing.
    .map((hit) => ({ ...hit, rank: hit.holds || (!hit.shape.isClosed && hit.distance <= reach / 2) ? 0 : 1 }))
    .sort((one, other) => one.rank - other.rank || one.distance - other.distance)
    .map(({ shape }) => shape);
}

// A sample of the verdict's stroke, for the legend and the list.
export function sampleOf({ strokes }) {
  const make = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const attribute of Object.entries(attributes)) made.setAttribute(...attribute);
    return made;
  };
  const sample = make("svg", { class: "sample", viewBox: "0 0 40 14", "aria-hidden": "true" });
  sample.append(...strokes.map(({ color, weight, dashArray }) => make("path", { d: "M5 7H35", stroke: color, "stroke-width": weight, "stroke-dasharray": dashArray ?? "none" })));
  return sample;
}
