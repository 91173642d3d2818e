// Sends each form that has `data-method` to the API. `data-then` says what follows.
import { call, pathOf } from "./api.js";
import { localTime, withLocalTimes } from "./times.js";
import { largeFieldOf, sendInPieces } from "./uploads.js";

const THEN = {
  reload: () => location.reload(),
  follow: (reply) => location.assign(pathOf(reply.url).replace("/api/", "/")),
  token(reply, form) {
    form.querySelector("#token code").textContent = reply.token;
    form.querySelector("#token").hidden = false;
    form.querySelector("button").hidden = true;
  },
};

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

function addressOf(form) {
  const part = form.querySelector("[data-in-address]");
  const action = form.getAttribute("action");
  return part ? action.replace(`:${part.dataset.inAddress}`, encodeURIComponent(part.value.trim())) : action;
}

// `data-uploads` is where a large file goes in pieces.
function send(form, method, showProgress) {
  const [body, uploads] = [bodyOf(form), form.getAttribute("data-uploads")];
  const field = uploads && largeFieldOf(body);
  return field ? sendInPieces(uploads, body, field, showProgress) : call(method, addressOf(form), body, showProgress);
}

export function notice(refusal) {
  const box = Object.assign(document.createElement("div"), { className: "notice problem", role: "alert" });
  const message = refusal.status === 401 ? "Your log-in has ended, or the password is wrong. Reload the page." : withLocalTimes(refusal.message);
  for (const textContent of [message, ...refusal.details]) {
    box.append(Object.assign(document.createElement("p"), { textContent }));
  }
  return box;
}

// `{closes}` in the question stands for the time in that field. `data-check` is where to ask for warnings.
async function isConfirmed(form) {
  const [question, check] = [form.getAttribute("data-confirm"), form.getAttribute("data-check")];
  if (!question) return true;
  const warnings = check ? (await call("GET", check)).warnings : [];
  const closes = form.querySelector("[name=closes]");
  return confirm([...warnings, closes ? question.replace("{closes}", localTime(closes.value)) : question].join("\n\n"));
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const method = form.getAttribute("data-method");
  if (!method) return;
  event.preventDefault();
  const button = event.submitter ?? form.querySelector("button");
  const words = button.textContent;
  const showProgress = (share, state = "Sending") => {
    button.textContent = share < 1 ? `${state}… ${Math.floor(100 * share)} %` : "Working…";
  };
  form.querySelector("[role=alert]")?.remove();
  button.disabled = true;
  try {
    if (await isConfirmed(form)) THEN[form.getAttribute("data-then")](await send(form, method, showProgress), form);
  } catch (refusal) {
    form.append(notice(refusal));
  } finally {
    button.disabled = false;
    button.textContent = words;
  }
});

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
