// Keeps the parts of a page current that have an id and `data-live`, and says so when it cannot.
// `data-live` names a state. Within it the part is replaced. When the state changes the whole page is reloaded, unless
// the part has `data-in-place`. Nothing that someone has typed is thrown away for either.
import { pause } from "./api.js";
import { localizeTimes } from "./times.js";

const SLOW_SECONDS = 8;
const GIVE_UP_SECONDS = 30;
const PASSING_STATES = ".badge:is(.alive, .queued, .running, .preparing, .receiving, .waiting)";
const CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

// Returns null unless this site answered for itself. A proxy's own page has no CSRF token, whatever its status.
async function fetchAgain() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(1000 * GIVE_UP_SECONDS) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return response.status < 500 && response.status !== 429 && page.querySelector("meta[name=csrf-token]") ? page : null;
  } catch {
    return null;
  }
}

function isChanged(field) {
  if (field.matches("select")) return field.selectedIndex > -1 && field.selectedIndex !== Math.max([...field.options].findIndex((one) => one.defaultSelected), 0);
  if (field.matches("[type=checkbox], [type=radio]")) return field.checked !== field.defaultChecked;
  return field.value !== field.defaultValue;
}

const isEdited = (form) => [...form.querySelectorAll("input, textarea, select")].some(isChanged);
// It holds what a person entered, is being sent, or shows why it was refused.
const isInUse = (form) => isEdited(form) || form.querySelector("button:disabled, [role=alert]");
const purposeOf = (form) => `${form.getAttribute("data-method")} ${form.getAttribute("action")}`;

function replace(part, fresh) {
  const each = (selector) => [...part.querySelectorAll(selector)];
  const controls = () => each("a, button:not(.more-columns *), input, textarea, select, summary, .scroll");
  const active = document.activeElement;
  const [focused, places] = [controls().indexOf(active), each(".scroll").map((table) => table.scrollLeft)];
  const opened = each("details").map((details) => details.open);
  for (const form of each("form").filter(isInUse)) {
    const twin = [...fresh.querySelectorAll("form")].find((one) => purposeOf(one) === purposeOf(form));
    if (twin) twin.replaceWith(form);
    else if (isEdited(form)) fresh.append(form);
  }
  part.replaceChildren(...fresh.childNodes);
  each(".scroll").forEach((table, index) => (table.scrollLeft = places[index] ?? 0));
  each("details").forEach((details, index) => (details.open = opened[index] ?? details.open));
  // The button in the same place may now do something else, as when Delete follows Cancel.
  const successor = active.isConnected ? active : controls()[focused];
  if (focused > -1 && successor?.textContent === active.textContent) successor.focus({ preventScroll: true });
  localizeTimes();
}

async function keepCurrent(part) {
  const news = Object.assign(document.createElement("div"), { className: "live-news" });
  news.setAttribute("aria-live", "polite");
  part.before(news);
  const say = (text, className) => {
    if (news.textContent !== text) news.replaceChildren(...(text ? [Object.assign(document.createElement("p"), { textContent: text, className })] : []));
  };
  let [shown, answered, state] = [part.innerHTML, new Date(), part.dataset.live];

  function markStale() {
    say(`The server does not answer. What you see is from ${CLOCK.format(answered)}, and may have changed. This page keeps trying.`, "notice problem");
    part.classList.add("stale");
    for (const badge of part.querySelectorAll(PASSING_STATES)) Object.assign(badge, { className: "badge", textContent: `was ${badge.textContent}` });
    shown = null;
  }

  for (let round = 0; state !== undefined; round++) {
    await pause(Math.min(0.5 + round / 10, 5));
    if (document.hidden) continue;
    const slow = setTimeout(markStale, 1000 * SLOW_SECONDS);
    const page = await fetchAgain();
    clearTimeout(slow);
    if (!page) {
      markStale();
      continue;
    }
    const fresh = page.getElementById(part.id);
    const staysInPlace = fresh?.hasAttribute("data-in-place");
    const isOutdated = !staysInPlace && fresh?.dataset.live !== state;
    if (isOutdated && ![...document.forms].some(isEdited)) return location.reload();
    say(isOutdated ? "This page has changed. It was not reloaded, so that you keep what you entered. Reload it when you are done." : "", "notice");
    if (!fresh) continue;
    answered = new Date();
    part.classList.remove("stale");
    if (staysInPlace) state = fresh.dataset.live;
    if (fresh.innerHTML === shown) continue;
    shown = fresh.innerHTML;
    replace(part, fresh);
  }
}

for (const part of document.querySelectorAll("[id][data-live]")) keepCurrent(part);
