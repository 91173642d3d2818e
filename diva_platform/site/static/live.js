// Keeps a part of a page current.
import { fetchPage, pause } from "./api.js";
import { localizeTimes } from "./times.js";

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
