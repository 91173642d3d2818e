// Sends each form that has `data-method` to the API. `data-then` says what follows: a key of THEN, or a path to go to.
import { call, pathOf, repeatable } from "./api.js";
import { leave, locked, nextPage, notice } from "./sending.js";
import { localTime } from "./times.js";
import { largeFieldOf, sendInPieces } from "./uploads.js";

const THEN = {
  reload: () => leave(),
  follow: (reply) => leave(pathOf(reply.url).replace("/api/", "/")),
  // For a page that may hold something which a reload would lose.
  say(_, form) {
    form.reset();
    form.querySelector("[data-done]").hidden = false;
  },
  token(reply, form) {
    form.querySelector("#token code").textContent = reply.token;
    form.querySelector("#token").hidden = false;
    form.querySelector("#token [data-copy]").focus();
    buttonOf(form).hidden = true;
  },
};

// Each form's `repeatable`. After Back, the same content is meant as a new act.
let callers = new WeakMap();
addEventListener("pageshow", ({ persisted }) => persisted && (callers = new WeakMap()));

const buttonOf = (form) => form.querySelector("button:not([type=button])");

// A form's own properties are read as attributes, because a field may have any name and would hide them.
function bodyOf(form) {
  const data = new FormData(form);
  if (form.getAttribute("enctype")) {
    const filled = new FormData();
    for (const [name, value] of data) if (value instanceof File ? value.name : value) filled.append(name, value);
    return filled;
  }
  const body = Object.fromEntries(data);
  for (const list of form.querySelectorAll("[data-list]")) {
    body[list.name] = list.value.split("\n").map((line) => line.trim()).filter(Boolean);
  }
  for (const time of form.querySelectorAll("[type=datetime-local]")) body[time.name] = new Date(time.value).toISOString();
  return body;
}

// `data-in-address` is a field for an account's name, which has no capitals.
function addressOf(form) {
  const part = form.querySelector("[data-in-address]");
  const action = form.getAttribute("action");
  return part ? action.replace(`:${part.dataset.inAddress}`, encodeURIComponent(part.value.trim().toLowerCase())) : action;
}

// For a form whose script chooses the requests: a function of its body and its `repeatable`.
export const senders = new WeakMap();

// `data-uploads` is where a large file goes in pieces.
function send(form, method, showProgress) {
  const [body, uploads] = [bodyOf(form), form.getAttribute("data-uploads")];
  const field = uploads && largeFieldOf(body);
  if (field) return sendInPieces(uploads, body, field, showProgress);
  if (!callers.has(form)) callers.set(form, repeatable());
  if (senders.has(form)) return senders.get(form)(body, callers.get(form));
  return callers.get(form)(method, addressOf(form), body, showProgress);
}

// `{closes}` in the question stands for the time in that field. `data-check` is where to ask for warnings.
async function isConfirmed(form) {
  const [question, check] = [form.getAttribute("data-confirm"), form.getAttribute("data-check")];
  if (!question) return true;
  const warnings = check ? (await call("GET", check)).warnings : [];
  const closes = form.querySelector("[name=closes]");
  return confirm([...warnings, closes ? question.replace("{closes}", localTime(closes.value)) : question].join("\n\n"));
}

async function submit(form, button) {
  const [words, then] = [button.textContent, form.getAttribute("data-then")];
  const showProgress = (share, state = "Sending") => {
    button.textContent = share < 1 ? `${state}… ${Math.floor(100 * share)} %` : "Working…";
  };
  form.querySelector(":scope > [role=alert]")?.remove();
  form.querySelector("[data-done]")?.toggleAttribute("hidden", true);
  try {
    if (!(await isConfirmed(form))) return;
    const reply = await send(form, form.getAttribute("data-method"), showProgress);
    await (then.startsWith("/") ? leave(then) : THEN[then](reply, form));
  } catch (refusal) {
    form.append(notice(refusal));
  } finally {
    button.textContent = words;
  }
}

document.addEventListener("submit", (event) => {
  const [form, button] = [event.target, buttonOf(event.target)];
  const [isForApi, isPlain] = [form.hasAttribute("data-method"), form.getAttribute("method") === "post"];
  if (!isForApi && !isPlain) return;
  if (isForApi || button.disabled) event.preventDefault();
  // The browser itself sends the forms that log in and out. A form that the reader may not send has no button.
  if (button) locked(button, isForApi ? () => submit(form, button) : nextPage);
});

// A browser cannot point at a wrong field that is folded away.
document.addEventListener("invalid", (event) => event.target.closest("details")?.setAttribute("open", ""), true);

for (const zone of document.querySelectorAll(".drop")) {
  for (const kind of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(kind, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", kind === "dragover");
      if (kind !== "drop") return;
      zone.querySelector("input").files = event.dataTransfer.files;
      zone.querySelector("input").dispatchEvent(new Event("change", { bubbles: true }));
    });
  }
}
