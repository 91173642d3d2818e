// The part "Data" of the set-up form: choosing a dataset, or making one or its next version from uploaded files.
import { call } from "./api.js";
import { FolderUpload } from "./folder_upload.js";
import { bind, offer } from "./manifest_fields.js";
import { counted, refusal } from "./parts.js";
import { attempt, notice } from "./sending.js";
import { setVisibility, showPreview, showSources } from "./setup_mapping.js";
import { api, isSame } from "./setup_parts.js";

const TYPING_PAUSE_MILLISECONDS = 400;
const find = (selector) => document.querySelector(`#data ${selector}`);
const faultsOf = ({ manifest, problems, unmatched }) => (manifest ? problems.total + unmatched.total : Infinity);
const withLayout = (line) => line.replace(/^sources\.(\d+)[\w.]*:/, (_, index) => `Layout ${Number(index) + 1}:`);

export class DatasetForm {
  // Null for another's dataset, which is only chosen.
  manifest = null;
  // The version that the form began with, and 0 for a new dataset.
  version = 0;
  splits = [];
  #saved;
  #isPublished = false;
  #isGuessed = true;
  #request = 0;
  #timer;

  // `page` gives `tasks()`, `needed()` and `defaultName()`, and hears `onEdit()`, `onChoice()` and `onSplits()`.
  constructor(page) {
    this.page = page;
    this.upload = find(".folder-upload") && new FolderUpload(find(".folder-upload"), () => {
      page.onEdit();
      this.refresh({ mayGuess: true });
    });
    find("#dataset-choice").onchange = ({ target }) => attempt(target, find("#preview"), async () => {
      await this.choose(target.value);
      page.onChoice();
    });
    find("#dataset-name input").oninput = ({ target }) => (this.manifest.name = target.value.trim());
    find("#afresh input").onchange = () => this.refresh();
    find("[data-act=guess]").onclick = () => this.refresh({ mustGuess: true });
    find("[data-act=add-source]").onclick = () => {
      (this.manifest.sources ??= []).push({ files: {} });
      this.#showFields();
    };
    find("#incomplete button").onclick = ({ target }) => attempt(target, find("#incomplete .messages"), () => this.#leaveOutIncomplete());
    find("#divide button").onclick = ({ target }) => attempt(target, find("#divide .messages"), () => this.#divide());
  }

  get name() {
    return find("#dataset-choice").value || this.manifest.name || this.page.defaultName();
  }

  get isChanged() {
    return Boolean(this.manifest) && (!this.version || this.upload.count > 0 || !isSame(this.manifest, this.#saved));
  }

  // The splits whose inputs teams can download.
  get handedOut() {
    return [...(this.manifest?.public ?? []), ...(this.manifest?.inputs_public ?? [])];
  }

  // With no name, a new one, which may get `newName`. `pasted` is a manifest that takes the place of the dataset's own.
  async choose(name, pasted, newName) {
    const begun = this.version ? null : this.manifest;
    // If what follows fails, the form must not save one dataset's manifest under another's name.
    if (name && !pasted) {
      this.#select(name);
      this.#dropPreviews();
      this.manifest = null;
    }
    const shown = name && (await call("GET", api("datasets", name)));
    const own = shown?.owned && this.upload && (await call("GET", api("datasets", name, "manifest")));
    if (pasted && name && !own) throw refusal(`The dataset ${name} is not yours. Give yours another name.`);
    this.#select(name);
    this.#isPublished = shown && !shown.draft;
    [this.version, this.#saved] = [own?.version ?? 0, own?.manifest];
    this.manifest = pasted ?? (own ? structuredClone(own.manifest) : name ? null : begun ?? { kind: "dataset" });
    if (newName) this.manifest.name = newName;
    if (this.manifest !== begun) this.#isGuessed = !name && !pasted;
    this.splits = shown ? shown.splits.map((split) => split.name) : [];
    const splits = shown && shown.splits.map((split) => `${split.name} (${counted(split.items, "item")}, ${split.visibility})`);
    find("#dataset-note").textContent = !name ? "" : own
      ? `Version ${own.version}. Files that you upload are added to it, and saving makes its next version.`
      : `It is another account’s, and has the splits ${splits.join(", ")}.`;
    find("#own-data").hidden = !this.manifest;
    this.page.onSplits();
    if (!this.manifest) return;
    this.#showFields();
    await this.upload.refresh();
    await this.refresh({ mayGuess: true });
  }

  // A guess replaces an earlier guess only if it fits better, and never what the organizer has written.
  async refresh({ mayGuess = false, mustGuess = false } = {}) {
    this.#dropPreviews();
    if (!this.manifest) return;
    const [request, part] = [this.#request, find("#preview")];
    const hasFiles = this.upload.count > 0 || this.version > 0;
    find("#afresh").hidden = !(this.version && this.upload.count);
    find("#mapping").hidden = !hasFiles && !this.manifest.sources;
    if (!hasFiles || !this.page.tasks().length) {
      find("#divide").hidden = find("#incomplete").hidden = true;
      return part.replaceChildren(hasFiles ? "Choose a task above, to see how the files fall into items." : "");
    }
    part.ariaBusy = "true";
    try {
      const hasPatterns = this.manifest.sources?.some((source) => Object.keys({ ...source.files, ...source.tables }).length);
      let found = (hasPatterns || !this.#isGuessed) && !mustGuess ? await this.#preview({}) : null;
      if (request !== this.#request) return;
      if (!found || (mayGuess && this.#isGuessed && (faultsOf(found) || found.warnings.length || !found.splits.length))) {
        const guessed = await this.#preview({ guess: true });
        if (request !== this.#request) return;
        if (!found?.splits.length || faultsOf(guessed) < faultsOf(found)) this.#adopt((found = guessed));
      }
      this.#show(found, mayGuess);
    } catch (error) {
      if (!error.details) throw error;
      if (request === this.#request) part.replaceChildren(notice(refusal(...[error.message, ...error.details].map(withLayout))));
    } finally {
      if (request === this.#request) part.ariaBusy = "false";
    }
  }

  onTasks() {
    if (this.manifest) this.#showFields();
    return this.refresh({ mayGuess: true });
  }

  requireReady() {
    if (this.manifest && this.upload.isUnfinished) throw refusal("The upload has not ended. Wait for it, or remove its files.");
    if (this.manifest && !this.version && !this.upload.count) throw refusal("Upload your data, or choose a dataset that is already here.");
  }

  isConfirmed() {
    const open = this.isChanged && this.#isPublished ? this.handedOut : [];
    return !open.length || confirm(`The dataset ${this.name} is published, so its next version is too. It hands out: ${open.join(", ")}. Save it?`);
  }

  async save(callOnce) {
    const added = await callOnce("POST", `${this.upload.address}/dataset`, this.#body());
    // If the competition is then refused, the next try goes on from this version.
    find("#afresh input").checked = false;
    await this.choose(added.name);
    return added;
  }

  // Those that are planned or under way describe a manifest that is no longer the form's.
  #dropPreviews() {
    clearTimeout(this.#timer);
    this.#request++;
    find("#preview").ariaBusy = "false";
  }

  #select(name) {
    const choice = find("#dataset-choice");
    if (![...choice.options].some((option) => option.value === name)) choice.append(new Option(name, name));
    choice.value = name;
    find("#dataset-name").hidden = Boolean(name);
  }

  #body(name = this.name) {
    return { manifest: { ...this.manifest, name }, based_on: this.version, afresh: this.upload.count > 0 && find("#afresh input").checked };
  }

  // A new dataset may have no name yet.
  #preview(wishes) {
    return call("POST", `${this.upload.address}/preview`, { ...this.#body(this.version ? this.name : "new"), tasks: this.page.tasks(), ...wishes });
  }

  #adopt({ manifest }) {
    Object.assign(this.manifest, { sources: manifest?.sources ?? [], groups: manifest?.groups, root: manifest?.root });
    this.#showFields();
    this.page.onEdit();
  }

  async #leaveOutIncomplete() {
    const found = await this.#preview({ leave_out_incomplete: true });
    this.#dropPreviews();
    this.#isGuessed = false;
    this.#adopt(found);
    this.#show(found);
  }

  async #divide() {
    const [split, percent, into] = [...find("#divide").querySelectorAll("select, input")].map((field) => field.value.trim());
    const found = await this.#preview({ divide: { split, percent, into } });
    this.#dropPreviews();
    this.#isGuessed = find("#divide").open = false;
    setVisibility(this.manifest, into, "public");
    this.#adopt(found);
    this.#show(found);
  }

  #showFields() {
    const onMapping = () => {
      this.#isGuessed = false;
      this.page.onEdit();
      this.#dropPreviews();
      this.#timer = setTimeout(() => this.refresh(), TYPING_PAUSE_MILLISECONDS);
    };
    find("#dataset-name input").value = this.manifest.name ?? "";
    for (const part of ["#orientation", "#terms"]) bind(find(part), this.manifest);
    bind(find("#mapping > label"), this.manifest, onMapping);
    showSources(find("#sources"), this.manifest, this.page.needed(), onMapping);
  }

  #show(found, isFresh) {
    this.splits = found.splits.map((split) => split.name);
    if (!this.splits.length) found.warnings.unshift("No file makes an item yet. Say below where an item’s files lie.");
    showPreview(find("#preview"), found, this.manifest, this.page.needed(), () => this.page.onEdit());
    find("#incomplete").hidden = !found.incomplete;
    offer(find("#divide select"), this.splits);
    find("#divide").hidden = !found.has_paths || !this.splits.length;
    if (isFresh) {
      find("#divide").open = this.splits.length === 1 && !this.version;
      find("#mapping").open ||= found.problems.total > 0 || found.warnings.length > 0;
    }
    if (!this.manifest.sources.length) find("[data-act=add-source]").click();
    this.page.onSplits();
  }
}
