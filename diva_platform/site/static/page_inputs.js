// File inputs that take many files or a folder, and a form's bar of progress. book_parts.html has the markup.
import { chosenFiles, droppedFiles, isJunk } from "./chosen_files.js";
import { kindOf } from "./file_kinds.js";
// Its handler of a drop must come first, so that the one here has the last word.
import "./forms.js";
import { counted, refusal, sizeOf } from "./parts.js";

// Without the folder that holds them all, which names the book.
function belowFolder(files) {
  const top = files[0]?.[0].match(/^[^/]+\//)?.[0];
  if (!top || !files.every(([path]) => path.startsWith(top))) return { files };
  return { folder: top.slice(0, -1), files: files.map(([path, file]) => [path.slice(top.length), file]) };
}

export class PageInput {
  // A promise of the choice: `folder`, `isMany`, the `files` as paths with Files, those that are `books`, and their `kinds`.
  chosen;

  constructor(part) {
    const [input, folder, address] = [".drop input", "[webkitdirectory]", "[type=url]"].map((one) => part.querySelector(one));
    Object.assign(this, { part, input, port: input.name, address, isRequired: input.required });
    const choose = (read) => (this.chosen = this.#read(read)).catch((error) => this.#say(error.message));
    input.addEventListener("change", () => choose(async () => chosenFiles(input)));
    folder.addEventListener("change", () => {
      choose(async () => chosenFiles(folder));
      // Otherwise the same folder could not be chosen again.
      folder.value = "";
    });
    input.closest(".drop").addEventListener("drop", (event) => choose(droppedFiles(event)));
    address?.addEventListener("input", () => {
      input.required = this.isRequired && !address.value;
      if (address.value) choose(async () => []);
    });
    choose(async () => chosenFiles(input));
  }

  // `data-splits` lists the books that are taken apart. An input without it takes no pictures, and any file is a page.
  async #read(read) {
    const own = (this.turn = Symbol());
    const all = await read().catch((error) => Promise.reject(refusal(`A file cannot be read: ${error.message}`)));
    const { folder, files: sound } = belowFolder(all);
    const [splits, isMany, kinds] = [this.part.dataset.splits?.split(" "), Boolean(folder) || all.length > 1, new Map()];
    const candidates = sound.filter(([path]) => !(isMany && isJunk(path)));
    if (isMany) this.#say("Reading the files…");
    for (const [, file] of splits ? candidates : []) kinds.set(file, await kindOf(file));
    const files = candidates.filter(([, file]) => !splits || !isMany || kinds.get(file));
    if (own === this.turn) this.#show(files, isMany, candidates.length - files.length);
    return { folder, isMany, files, kinds, books: files.filter(([, file]) => splits?.includes(kinds.get(file))) };
  }

  #show(files, isMany, leftOut) {
    const held = new DataTransfer();
    for (const [, file] of files) held.items.add(file);
    this.input.files = held.files;
    if (files.length && this.address) [this.address.value, this.input.required] = ["", this.isRequired];
    const size = sizeOf(files.reduce((sum, [, file]) => sum + file.size, 0));
    const remark = leftOut ? ` Left out, as neither picture nor book: ${counted(leftOut, "file")}.` : "";
    this.#say(isMany ? `${counted(files.length, "file")}, ${size}.${remark}` : "");
  }

  #say(words) {
    this.part.querySelector("[role=status]").textContent = words;
  }
}

// Does the work, which gets a function that shows a share and words. Meanwhile the browser asks before it leaves.
export async function withProgress(form, work) {
  const [part, warn] = [form.querySelector(".sending"), (event) => event.preventDefault()];
  const show = (share, words) => {
    part.hidden = false;
    part.querySelector("progress").value = share;
    part.querySelector("span").textContent = words;
  };
  addEventListener("beforeunload", warn);
  try {
    return await work(show);
  } finally {
    removeEventListener("beforeunload", warn);
    part.hidden = true;
  }
}
