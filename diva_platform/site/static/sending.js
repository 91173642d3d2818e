// What every button that sends something shares: it is locked until its work is over, and a refusal is shown beside it.
import { LOG_IN, pause } from "./api.js";
import { withLocalTimes } from "./times.js";

// No event tells that the user has stopped a navigation, or has chosen to stay.
const LEAVING_SECONDS = 20;
// The second click of a double click must not reach the next page, where the button in that place may undo the first.
const DOUBLE_CLICK_SECONDS = 0.5;
let doubleClickOver;

export function notice({ message, details = [], needsLogIn }) {
  const box = Object.assign(document.createElement("div"), { className: "notice problem", role: "alert" });
  const add = (...parts) => box.appendChild(document.createElement("p")).append(...parts);
  for (const line of [withLocalTimes(message), ...details]) add(line);
  if (needsLogIn) {
    const href = `${LOG_IN}?next=${encodeURIComponent(LOG_IN)}`;
    const link = Object.assign(document.createElement("a"), { href, target: "_blank", textContent: "Log in in another tab" });
    add(link, ", then come back and send this again. Nothing on this page is lost.");
  }
  return box;
}

// Does nothing while the control's earlier work goes on. A form whose button is disabled ignores Enter too.
export async function locked(control, work) {
  if (control.disabled) return;
  const hadFocus = document.activeElement === control;
  // Firefox would otherwise bring the button back disabled after a reload.
  control.setAttribute("autocomplete", "off");
  control.disabled = true;
  doubleClickOver = pause(DOUBLE_CLICK_SECONDS);
  try {
    await work();
  } finally {
    control.disabled = false;
    if (hadFocus && document.activeElement === document.body) control.focus({ preventScroll: true });
  }
}

// As `locked`, and a refusal is shown in `messages`.
export const attempt = (control, messages, work) => locked(control, async () => {
  messages.replaceChildren();
  try {
    await work();
  } catch (error) {
    if (!error.details) throw error;
    messages.replaceChildren(notice(error));
  }
});

// Await it in locked work. It ends only if this page is still there: after Back, or if the next never came.
export function nextPage() {
  const back = new Promise((resolve) => addEventListener("pageshow", ({ persisted }) => persisted && resolve()));
  return Promise.race([back, pause(LEAVING_SECONDS)]);
}

// Goes to the address, or reloads if there is none. Await it, as `nextPage`.
export async function leave(address) {
  await doubleClickOver;
  if (address) location.assign(address);
  else location.reload();
  return nextPage();
}
