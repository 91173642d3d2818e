// What every page uses, and its copy buttons.
import { pause } from "./api.js";
import "./forms.js";
import "./live.js";
import "./tables.js";
import { localizeTimes } from "./times.js";

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  getSelection().selectAllChildren(code);
  // A page that is not served over HTTPS has no clipboard.
  const copied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
  button.textContent = copied ? "Copied" : "Selected";
  await pause(2);
  button.textContent = "Copy";
}

localizeTimes();
for (const button of document.querySelectorAll("[data-copy]")) button.addEventListener("click", () => copy(button));
