// A table that is wider than its `.scroll` keeps its rows' names in view, and says how many columns it hides.

// A column that has lost only this much of its padding is still whole.
const SLACK_PIXELS = 6;
// The share of the width that the names may take. Longer ones wrap.
const NAMES_SHARE = 0.45;
// The cue follows its table until only this much of that is left on the screen.
const LAST_ROW_PIXELS = 80;

const edges = (element) => element.getBoundingClientRect();
const isPinned = (cell) => getComputedStyle(cell).position === "sticky";

// Returns the space beside the names, and the columns that are cut off on either side of it.
function measure(region) {
  const cells = [...(region.querySelector("table")?.rows[0]?.cells ?? [])].filter((cell) => cell.offsetWidth);
  const start = edges(region).left + region.clientLeft;
  const [left, right] = [Math.max(start, ...cells.filter(isPinned).map((cell) => edges(cell).right)), start + region.clientWidth];
  const moving = cells.filter((cell) => !isPinned(cell));
  return {
    start, left, right,
    before: moving.filter((cell) => edges(cell).left < left - SLACK_PIXELS),
    after: moving.filter((cell) => edges(cell).right > right + SLACK_PIXELS),
  };
}

// Brings the nearest hidden column into view, with as many beyond it as fit. It never skips a part of a wide one.
function reveal(region, side) {
  const { left, right, before, after } = measure(region);
  const distance = side === "after" ? edges(after[0]).left - left : right - edges(before.at(-1)).right;
  region.scrollLeft += (side === "after" ? 1 : -1) * (distance > SLACK_PIXELS ? Math.min(distance, right - left) : right - left);
}

function makeCue(region) {
  const cue = Object.assign(document.createElement("div"), { className: "more-columns" });
  for (const side of ["before", "after"]) {
    const button = Object.assign(document.createElement("button"), { type: "button", className: side });
    button.addEventListener("click", () => reveal(region, side));
    cue.append(button);
  }
  region.prepend(cue);
  return cue;
}

// `position: sticky` cannot follow the page from inside a box that scrolls sideways.
function floatCue(region) {
  const { top, bottom, left } = edges(region);
  const isFloating = top < 0 && bottom > LAST_ROW_PIXELS && region.matches(".hides-before, .hides-after");
  region.classList.toggle("floats-cue", isFloating);
  if (!isFloating) return;
  region.style.setProperty("--cue-left", `${left + region.clientLeft}px`);
  region.style.setProperty("--cue-width", `${region.clientWidth}px`);
}

function showCue(region) {
  const hidden = measure(region);
  const cue = region.querySelector(".more-columns");
  region.style.scrollPaddingLeft = `${hidden.left - hidden.start}px`;
  for (const side of ["before", "after"]) region.classList.toggle(`hides-${side}`, hidden[side].length > 0);
  floatCue(region);
  if (!hidden.before.length && !hidden.after.length) return cue?.remove();
  for (const button of (cue ?? makeCue(region)).children) {
    const count = hidden[button.className].length;
    const words = `${count} more column${count === 1 ? "" : "s"}`;
    if (!count && button === document.activeElement) region.focus({ preventScroll: true });
    button.hidden = !count;
    button.textContent = button.className === "before" ? `← ${words}` : `${words} →`;
    button.setAttribute("aria-label", `${words} to the ${button.className === "before" ? "left" : "right"}`);
  }
}

function narrowNames(region) {
  const place = region.scrollLeft;
  region.classList.remove("long-names");
  const first = region.querySelector("table")?.rows[0]?.cells[0];
  const most = Math.floor(region.clientWidth * NAMES_SHARE);
  region.style.setProperty("--names-width", `${most}px`);
  region.classList.toggle("long-names", region.scrollWidth > region.clientWidth && first?.offsetWidth > most);
  region.scrollLeft = place;
}

function showSortedColumn(region) {
  const { left, after } = measure(region);
  const sorted = after.find((cell) => cell.hasAttribute("aria-sort"));
  if (sorted) region.scrollLeft += edges(sorted).left - left;
}

// Its caption, or else the heading that it stands under.
function nameOf(region) {
  const isBefore = (one) => one.compareDocumentPosition(region) & Node.DOCUMENT_POSITION_FOLLOWING;
  const isOver = (one) => (one.closest("details") ?? document).contains(region);
  const headings = [...document.querySelectorAll("h1, h2, h3, h4, summary")];
  const heading = region.querySelector("caption") ?? headings.findLast((one) => isBefore(one) && isOver(one));
  return `Table: ${(heading?.textContent ?? document.title).trim().replace(/\s+/g, " ")}`;
}

// This also reports a table that gets a size for the first time, as when its <details> is opened.
const sizes = new ResizeObserver((changes) => {
  const regions = new Set(changes.map((change) => change.target.closest(".scroll")).filter((one) => one?.isConnected));
  // A change of size made within the observer would count as a loop.
  requestAnimationFrame(() => regions.forEach((region) => (narrowNames(region), showCue(region))));
});

const known = new Set();

function adoptTables() {
  for (const region of known) {
    if (region.isConnected) continue;
    known.delete(region);
    for (const part of [region, ...region.children]) sizes.unobserve(part);
  }
  for (const region of document.querySelectorAll(".scroll")) {
    if (known.has(region)) continue;
    known.add(region);
    if (!region.hasAttribute("role")) region.setAttribute("role", "group");
    if (!region.matches("[aria-label], [aria-labelledby]")) region.setAttribute("aria-label", nameOf(region));
    region.addEventListener("scroll", () => showCue(region), { passive: true });
    for (const part of [region, ...region.children]) sizes.observe(part);
    narrowNames(region);
    showSortedColumn(region);
    showCue(region);
  }
}

adoptTables();
addEventListener("scroll", () => known.forEach(floatCue), { passive: true });
new MutationObserver(adoptTables).observe(document.body, { childList: true, subtree: true });
