// The preview and the image upload of templates/markdown_field.html.
import { call } from "./api.js";
import { notice } from "./sending.js";

const TYPING_PAUSE_MILLISECONDS = 400;

// The form takes an alert within it for its own last refusal.
const remark = (refusal) => Object.assign(notice(refusal), { role: "status" });

function setUp(field) {
  const [text, preview, chooser] = ["textarea", ".markdown", "[type=file]"].map((one) => field.querySelector(one));
  const messages = field.querySelector(".messages");
  let timer;

  async function refresh() {
    if (preview.hidden) return;
    const sent = text.value;
    try {
      const reply = await call("POST", field.dataset.preview, { text: sent, competition: field.dataset.competition });
      if (sent !== text.value) return;
      // The server has escaped all that was typed.
      preview.innerHTML = reply.html;
      preview.prepend(...reply.warnings.map((message) => remark({ message, details: [] })));
    } catch (refusal) {
      preview.replaceChildren(remark(refusal));
    }
  }

  async function upload(files) {
    messages.replaceChildren();
    for (const file of files) {
      const [form, progress] = [new FormData(), messages.appendChild(document.createElement("small"))];
      form.append("file", file);
      progress.textContent = `Sending ${file.name}…`;
      try {
        const { markdown } = await call("POST", field.dataset.images, form);
        const at = text.selectionEnd;
        text.setRangeText(`${at && text.value[at - 1] !== "\n" ? "\n\n" : ""}${markdown}\n`, at, at, "end");
        text.dispatchEvent(new Event("input", { bubbles: true }));
        progress.remove();
      } catch (refusal) {
        progress.replaceWith(remark(refusal));
      }
    }
    text.focus();
  }

  field.querySelector("[data-act=preview]").addEventListener("click", ({ target }) => {
    preview.hidden = !preview.hidden;
    target.ariaPressed = String(!preview.hidden);
    refresh();
  });
  text.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, TYPING_PAUSE_MILLISECONDS);
  });
  if (!chooser) return;
  // Until the writer places the cursor, an image goes to the end.
  text.selectionStart = text.value.length;
  field.querySelector("[data-act=choose]").addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", () => {
    upload([...chooser.files]);
    chooser.value = "";
  });
  for (const kind of ["drop", "paste"]) {
    text.addEventListener(kind, (event) => {
      const carried = event.dataTransfer ?? event.clipboardData;
      // An office program copies a picture of the text along with the text.
      if (!carried.files.length || carried.types.includes("text/rtf")) return;
      event.preventDefault();
      upload([...carried.files]);
    });
  }
}

for (const field of document.querySelectorAll(".markdown-field")) setUp(field);
