// Uploads folders, files and ZIPs into one of the account's folders on the server, in requests of a modest size.
import { call, pause, repeatable } from "./api.js";
import { chosenFiles, droppedFiles, isJunk } from "./chosen_files.js";
import { counted, refusal, sizeOf } from "./parts.js";
import { notice } from "./sending.js";
import { api } from "./setup_parts.js";

const FILES_PER_REQUEST = 200;
const BYTES_PER_REQUEST = 16 * 2 ** 20;
// What a form adds to each file, at most.
const OVERHEAD_BYTES = 4000;
const TRIES = 5;

function formOf(files) {
  const form = new FormData();
  for (const [path, file] of files) {
    form.append("path", path);
    form.append("file", file, "file");
  }
  return form;
}

// Each step is one request, which acts once however often it is repeated.
function stepsFor(files, address, maxBytes) {
  const [steps, most] = [[], Math.min(BYTES_PER_REQUEST, maxBytes - OVERHEAD_BYTES)];
  let batch;
  for (const [path, file] of files.filter(([path]) => !isJunk(path))) {
    if (/^[^/]+\.zip$/i.test(path)) {
      const pieces = [];
      for (let start = 0; start < (file.size || 1); start += most) {
        const piece = file.slice(start, start + most);
        const send = async (show) => pieces.push((await call("POST", api("files"), formOf([[path, piece]]), show)).files[0].sha256);
        steps.push({ bytes: piece.size, send });
      }
      const callOnce = repeatable();
      steps.push({ bytes: 0, words: `Unpacking ${path}…`, send: () => callOnce("POST", `${address}/zip`, { name: path, pieces }) });
    } else if (file.size + OVERHEAD_BYTES > maxBytes) {
      throw refusal(`${path} has ${sizeOf(file.size)}, and this server takes ${sizeOf(maxBytes)} at most in one file. Nothing was sent.`);
    } else {
      if (!batch || batch.files.length === FILES_PER_REQUEST || batch.bytes + file.size + OVERHEAD_BYTES * batch.files.length > most) {
        const [own, callOnce] = [[], repeatable()];
        steps.push((batch = { files: own, bytes: 0, send: (show) => callOnce("POST", `${address}/files`, formOf(own), show) }));
      }
      batch.files.push([path, file]);
      batch.bytes += file.size;
    }
  }
  if (!steps.length) throw refusal("There are no files in that.");
  return steps;
}

async function showStorage() {
  const used = document.querySelector("#used-storage");
  if (used) used.textContent = sizeOf((await call("GET", api("storage"))).used_bytes);
}

export class FolderUpload {
  count = 0;
  isBusy = false;
  #steps = [];

  // `onChange` is called when the folder's files have changed.
  constructor(part, onChange) {
    Object.assign(this, { part, onChange, address: api("folders", part.dataset.folder) });
    const zone = this.#find(".dropzone");
    for (const input of zone.querySelectorAll("input")) {
      input.onchange = () => {
        const files = chosenFiles(input);
        input.value = "";
        this.#send(async () => files);
      };
    }
    zone.ondragover = zone.ondragleave = zone.ondrop = (event) => {
      event.preventDefault();
      zone.classList.toggle("over", event.type === "dragover");
      if (event.type === "drop") this.#send(droppedFiles(event));
    };
    this.#find("[data-act=resume]").onclick = () => this.#work(() => this.#drain());
    this.#find("[data-act=clear]").onclick = () => this.#work(async () => {
      this.#steps = [];
      await call("DELETE", this.address);
    });
    addEventListener("beforeunload", (event) => this.isBusy && event.preventDefault());
  }

  // True while the folder lacks files that were chosen for it.
  get isUnfinished() {
    return this.isBusy || this.#steps.length > 0;
  }

  async refresh() {
    const { files, size, replaced } = await call("GET", this.address);
    this.count = files;
    const remark = replaced ? ` Of these, ${replaced} replaced an earlier file of the same path.` : "";
    this.#say(files ? `Uploaded: ${counted(files, "file")}, ${sizeOf(size)}.${remark}` : "");
    this.#find("[data-act=clear]").hidden = !files && !this.#steps.length;
  }

  #find = (selector) => this.part.querySelector(selector);

  #say(words) {
    this.#find("[role=status]").textContent = words;
  }

  #send(read) {
    if (this.isBusy) return this.#find(".messages").replaceChildren(notice(refusal("Wait for this upload to end, and then add more.")));
    this.#work(async () => {
      this.#say("Reading the files…");
      this.#steps = this.#steps.concat(stepsFor(await read(), this.address, Number(this.part.dataset.maxBytes)));
      await this.#drain();
    });
  }

  async #work(work) {
    if (this.isBusy) return;
    const [messages, resume, clear, bar] = [".messages", "[data-act=resume]", "[data-act=clear]", "progress"].map(this.#find);
    messages.replaceChildren();
    this.isBusy = resume.hidden = clear.hidden = true;
    const show = (error) => messages.replaceChildren(notice(error.details ? error : refusal(`A file cannot be read: ${error.message}`)));
    await work().catch(show);
    [this.isBusy, bar.hidden, resume.hidden] = [false, true, !this.#steps.length];
    await this.refresh().then(showStorage).catch(show);
    this.onChange();
  }

  async #drain() {
    const [bar, total] = [this.#find("progress"), this.#steps.reduce((sum, step) => sum + step.bytes, 0)];
    let [done, failures] = [0, 0];
    bar.hidden = false;
    while (this.#steps.length) {
      const [step] = this.#steps;
      const show = (share) => {
        bar.value = (done + share * step.bytes) / (total || 1);
        this.#say(step.words ?? `Sending… ${sizeOf(done + share * step.bytes)} of ${sizeOf(total)}`);
      };
      try {
        show(0);
        await step.send(show);
        [done, failures] = [done + this.#steps.shift().bytes, 0];
      } catch (error) {
        // What the server finds wrong with a file is wrong the next time too.
        if (error.status === 422) this.#steps = [];
        if (!error.isUnreachable || ++failures === TRIES) throw error;
        this.#say("Interrupted, trying again…");
        await pause(2 ** failures / 4);
      }
    }
  }
}
