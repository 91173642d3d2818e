// What every page may use: local times, copy buttons, sortable tables and a part that keeps itself current.
import { fetchPage, pause } from "./api.js";
import "./forms.js";
import { localTime } from "./times.js";

function localizeTimes() {
  for (const time of document.querySelectorAll("time")) time.textContent = localTime(time.dateTime);
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  getSelection().selectAllChildren(code);
  // A page that is not served over HTTPS has no clipboard.
  const copied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
  button.textContent = copied ? "Copied" : "Selected";
  await pause(2);
  button.textContent = "Copy";
}

function sortBy(header) {
  const reversed = { ascending: "descending", descending: "ascending" }[header.ariaSort];
  for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
  header.ariaSort = reversed ?? header.dataset.sort;
  const sign = header.ariaSort === "ascending" ? 1 : -1;
  const body = header.closest("table").tBodies[0];
  const valueOf = (row) => row.cells[header.cellIndex].dataset.value;
  const compare = (a, b) => !a - !b || sign * (Number.isNaN(a - b) ? a.localeCompare(b) : a - b);
  body.append(...[...body.rows].sort((a, b) => compare(valueOf(a), valueOf(b))));
}

// `data-live` names a state. Within it the part is replaced; when the state changes, the whole page is.
async function keepCurrent(part) {
  let shown = part.innerHTML;
  for (let round = 0; ; round++) {
    await pause(Math.min(0.5 + round / 10, 5));
    if (document.hidden) continue;
    const fresh = await fetchPage(location.href).then((page) => page.querySelector("#live"), () => part);
    if (fresh?.dataset.live !== part.dataset.live) return location.reload();
    if (fresh === part || fresh.innerHTML === shown) continue;
    const controls = () => [...part.querySelectorAll("a, button")];
    const focused = controls().indexOf(document.activeElement);
    shown = fresh.innerHTML;
    part.replaceChildren(...fresh.childNodes);
    controls()[focused]?.focus({ preventScroll: true });
    localizeTimes();
  }
}

for (const part of document.querySelectorAll("#live[data-live]")) keepCurrent(part);
localizeTimes();
for (const button of document.querySelectorAll("[data-copy]")) button.addEventListener("click", () => copy(button));
for (const header of document.querySelectorAll("th[data-sort]")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}
