// The set-up form. It edits a competition's manifest in place, and saves it through the routes that `diva add` uses.
import { call, repeatable } from "./api.js";
import { bind, merge, offer } from "./manifest_fields.js";
import { element, refusal } from "./parts.js";
import { attempt, leave, notice } from "./sending.js";
import { setUpCorrection } from "./setup_correction.js";
import { DatasetForm } from "./setup_dataset.js";
import { ROOT, api, fromTemplate } from "./setup_parts.js";

const form = document.querySelector("#setup");
const find = (selector) => form.querySelector(selector);
const given = JSON.parse(form.dataset.form);
const isNew = !given.manifest;
const SAVED = "diva-setup-saved";

let [base, revision, isEdited] = [given.manifest, given.revision, false];
let manifest = structuredClone(base) ?? { kind: "competition", tasks: [], phases: [] };
// Until the organizer touches them, a new competition's name follows its title, and its phases follow its splits.
let [isNameOwn, arePhasesOwn] = [!isNew, !isNew];
// The dataset that the form shows. A task that has another keeps that.
let shownDataset = manifest.tasks[0]?.dataset ?? "";
// Until the next edit, saving again repeats the same requests. `lastStep` is set once the competition has been sent.
let [callOnce, lastStep] = [repeatable(), null];

const taskNames = () => manifest.tasks.map((task) => task.name);
const data = new DatasetForm({
  tasks: taskNames,
  needed: () => [...new Set(given.tasks.filter((task) => taskNames().includes(task.name)).flatMap((task) => task.files.map((file) => file.name)))],
  defaultName: () => manifest.name ?? "",
  onEdit,
  onChoice: onEdit,
  onSplits,
});

function onEdit() {
  [isEdited, callOnce, lastStep] = [true, repeatable(), null];
  find(".save").classList.add("pending");
  if (!isNew) find("#save-note").textContent = "There are unsaved changes.";
}

function onAbout(key) {
  isNameOwn ||= key === "name";
  if (key === "title" && !isNameOwn) {
    const words = (manifest.title ?? "").normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[a-z0-9]+/g) ?? [];
    find("#about [data-key=name]").value = manifest.name = words.join("-").slice(0, 100);
  }
  find("#dataset-name input").placeholder = manifest.name ?? "";
}

function usualPhases(splits) {
  const named = (among, ...patterns) => patterns.map((pattern) => among.find((split) => pattern.test(split))).find(Boolean);
  const final = named(splits, /private|hidden|final/i, /test|eval/i) ?? splits.at(-1);
  const practice = named(splits.filter((split) => split !== final), /practice|public/i, /val|dev/i, /./);
  return [practice && { name: "practice", split: practice }, { name: "final", split: final, per_team: 3, results: "on-release" }].filter(Boolean);
}

function onSplits() {
  if (!arePhasesOwn) {
    manifest.phases = usualPhases(data.splits);
    return showPhases();
  }
  form.querySelectorAll("#phases [data-key=split]").forEach((select, index) => {
    const phase = manifest.phases[index];
    offer(select, data.splits, (phase.split ??= data.splits.at(-1)));
  });
}

function changePhases(change) {
  arePhasesOwn = true;
  change(manifest.phases);
  showPhases();
  onEdit();
}

function showPhases() {
  find("#phases .stack").replaceChildren(...manifest.phases.map((phase, index) => {
    const panel = fromTemplate("phase-template");
    panel.ariaLabel = `Phase ${index + 1}`;
    offer(panel.querySelector("[data-key=split]"), data.splits, phase.split);
    bind(panel, phase, () => (arePhasesOwn = true));
    panel.querySelector("[data-act=remove]").onclick = () => changePhases((phases) => phases.splice(index, 1));
    panel.querySelector("[data-act=up]").onclick = () => changePhases((phases) => phases.splice(index - 1, 2, phase, phases[index - 1]));
    return panel;
  }));
}

function showManifest() {
  bind(find("#about"), manifest, onAbout);
  bind(find("#teams"), manifest);
  for (const box of form.querySelectorAll("#tasks input")) box.checked = taskNames().includes(box.value);
  showPhases();
}

const wholeManifest = () => ({
  ...manifest,
  tasks: manifest.tasks.map(({ name, dataset }) => ({ name, dataset: dataset && dataset !== shownDataset ? dataset : data.name })),
});

async function showChosenDataset(pasted) {
  shownDataset = pasted?.name ?? manifest.tasks[0]?.dataset ?? "";
  const isListed = [...find("#dataset-choice").options].some((option) => option.value === shownDataset);
  // YAML may name a dataset that is still to be made.
  const isToBeMade = given.is_host && !isListed && (pasted || shownDataset !== base?.tasks[0].dataset);
  await data.choose(isToBeMade ? "" : shownDataset, pasted, isToBeMade && shownDataset);
}

async function readYaml() {
  const { manifests } = await call("POST", api("manifests", "convert"), { yaml: find("#yaml textarea").value });
  const [competition, dataset] = ["competition", "dataset"].map((kind) => manifests.find((one) => one.kind === kind));
  const other = manifests.find((one) => one !== competition && one !== dataset);
  if (other) throw refusal(`The form holds one competition and one dataset. Add the ${other.kind} ${other.name} with 'diva add'.`);
  if (competition && !isNew && competition.name !== base.name) {
    throw refusal(`This is the competition ${base.name}, and the YAML describes ${competition.name}. A name cannot be changed.`);
  }
  manifest = competition ?? { ...manifest, tasks: taskNames().map((name) => ({ name })) };
  if (competition) isNameOwn = arePhasesOwn = true;
  showManifest();
  onEdit();
  // A competition may come without the dataset that is being made in the form.
  if (dataset || manifest.tasks[0].dataset !== data.name) await showChosenDataset(dataset);
  else shownDataset = data.name;
  find("#yaml .messages").append(element("p", { className: "notice" }, "The form is filled. Nothing is saved yet."));
}

async function writeYaml() {
  const dataset = data.manifest?.sources && { ...data.manifest, name: data.name };
  find("#yaml textarea").value = (await call("POST", api("manifests", "convert"), { manifests: [dataset, wholeManifest()].filter(Boolean) })).yaml;
}

// Returns a refusal that says what a colleague has changed, once the form has both that and the organizer's edits.
async function takeInChanges() {
  const [theirs, changes] = [await call("GET", api("competitions", base.name, "manifest")), []];
  if (theirs.revision === revision) return null;
  manifest = structuredClone(merge(base, wholeManifest(), theirs.manifest, changes));
  [base, revision] = [theirs.manifest, theirs.revision];
  showManifest();
  if (manifest.tasks[0].dataset !== data.name) await showChosenDataset();
  else shownDataset = data.name;
  const lines = changes.map(({ path, isContested, mine }) => (isContested ? `${path}: theirs is shown. Yours was: ${typeof mine === "string" ? mine : JSON.stringify(mine ?? "empty")}` : path));
  return refusal("Nothing was saved, as someone has changed this competition meanwhile. The form now has their changes and yours. Check it, and save again. They changed:", ...lines);
}

function requireFilled() {
  const broken = [...form.querySelectorAll("[type=datetime-local]")].find((field) => field.validity.badInput);
  if (broken) throw refusal(`${broken.closest("fieldset").ariaLabel} has half a time. Give both the day and the hour, or neither.`);
  if (!manifest.name) throw refusal("Give the competition a title and a short name.");
  if (!manifest.tasks.length) throw refusal("Choose at least one task.");
  data.requireReady();
}

// The server names a key, like phases.1.per_team, where the form shows a label.
function withLabel(line) {
  return line.replace(/^tasks\.\d+\.dataset:/, "Name of the new dataset:").replace(/^(?:phases\.(\d+)\.)?(\w+)[\w.]*:/, (key, index, name) => {
    const field = (index ? find("#phases .stack").children[index] : form)?.querySelector(`[data-key="${name}"], section#${CSS.escape(name)}`);
    const label = (field?.labels?.[0] ?? field?.querySelector("legend, h2"))?.firstChild.textContent.trim();
    return label ? `${index ? `Phase ${Number(index) + 1}, ` : ""}${label}:` : key;
  });
}

function refuseWithLabels(error) {
  throw Object.assign(error, { message: withLabel(error.message), details: [...new Set(error.details.map(withLabel))] });
}

// The server's warnings speak of manifests and commands, and of the dataset's version before a re-score.
function forTheForm(warning) {
  const [advice, split] = warning.match(/List (.+) under the dataset's `inputs_public`\./) ?? [];
  // The page itself offers a re-score where one is due.
  if (warning.includes("diva rescore") || data.handedOut.includes(split)) return [];
  return advice ? warning.replace(advice, () => `Under Data, set ${split} to “Inputs public, truth hidden”.`) : warning;
}

async function save() {
  // The checks below would take a save whose answer was lost for someone else's.
  if (lastStep) return lastStep();
  requireFilled();
  const overtaken = !isNew && (await takeInChanges());
  if (overtaken) throw overtaken;
  const { name } = manifest;
  const checked = await call("POST", api("manifests", "convert"), { manifests: [wholeManifest()] }).catch(refuseWithLabels);
  const body = { manifest: checked.manifests[0] };
  await call("POST", `${api("competitions", name, "check")}?revision=${revision}`, body).catch(refuseWithLabels);
  if (!data.isConfirmed()) return;
  const dataset = data.isChanged && (await data.save(callOnce));
  const send = callOnce;
  lastStep = () => saveCompetition(send, body, dataset);
  await lastStep();
}

async function saveCompetition(send, body, dataset) {
  const { name } = body.manifest;
  const saved = await send("POST", `${api("competitions")}?draft=true&revision=${revision}`, body).catch((error) => {
    if (!error.isUnreachable && !error.needsLogIn) lastStep = null;
    throw error;
  });
  // In a draft only baselines can rest on the older version, so nobody need be asked.
  const isBehind = ({ dataset: used, dataset_version }) => used === dataset.name && dataset_version < dataset.version;
  const mustMove = dataset && saved.draft && saved.phases.some((phase) => phase.tasks.some(isBehind));
  if (mustMove) await send("POST", api("competitions", name, "rescore"), {}).catch((error) => saved.warnings.push(error.message));
  const warnings = [...(dataset.warnings ?? []), ...saved.warnings].flatMap(forTheForm);
  sessionStorage.setItem(SAVED, JSON.stringify([isNew ? "The draft is created." : "Saved.", ...warnings]));
  await leaveFor(`${ROOT}/competitions/${name}/setup`);
}

function leaveFor(address) {
  isEdited = false;
  // The next page begins at its top, where it says what was saved.
  history.scrollRestoration = "manual";
  return leave(address);
}

function onClick(button, messages, work) {
  button.onclick = () => attempt(button, messages, work);
}

find("#zone").textContent = Intl.DateTimeFormat().resolvedOptions().timeZone;
find("#tasks").onchange = ({ target: { value: name, checked } }) => {
  manifest.tasks = [...manifest.tasks.filter((task) => task.name !== name), ...(checked ? [{ name }] : [])];
  data.onTasks();
};
find("[data-act=add-phase]").onclick = () => changePhases((phases) => phases.push({ name: `phase-${phases.length + 1}`, split: data.splits.at(-1) }));
onClick(find("[data-act=read]"), find("#yaml .messages"), readYaml);
onClick(find("[data-act=write]"), find("#yaml .messages"), writeYaml);
find("#yaml [type=file]").onchange = ({ target }) => attempt(target, find("#yaml .messages"), async () => {
  const [file] = target.files;
  if (file.size > 2 ** 20) throw refusal(`${file.name} is too large for a manifest, which may have 1 MB.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  // Windows PowerShell saves a command's output as UTF-16.
  find("#yaml textarea").value = new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8").decode(bytes);
  target.value = "";
  await readYaml();
});
form.oninput = ({ target }) => target.type !== "file" && onEdit();
// Enter in a field must not create or change a competition.
form.onkeydown = (event) => {
  if (event.key === "Enter" && event.target.matches("input:not([type=file])")) event.preventDefault();
};
form.onsubmit = (event) => {
  event.preventDefault();
  attempt(find(".save button"), find(".save .messages"), save);
};
addEventListener("beforeunload", (event) => isEdited && event.preventDefault());

showManifest();
attempt(find(".save button"), find(".save .messages"), () => showChosenDataset());
if (!isNew) {
  const [news, ...warnings] = JSON.parse(sessionStorage.getItem(SAVED)) ?? [];
  const lines = warnings.map((words) => element("p", { className: "notice problem" }, words));
  if (news) document.querySelector("#saved").append(element("p", { className: "notice" }, news), ...lines);
  sessionStorage.removeItem(SAVED);
  document.querySelectorAll(".correction").forEach(setUpCorrection);
  // What is published is what was saved, in which a split may still be public.
  document.querySelector("#publish")?.addEventListener("submit", (event) => {
    if (!isEdited) return;
    event.preventDefault();
    event.stopPropagation();
    document.querySelector("#publish .messages").replaceChildren(notice(refusal("There are unsaved changes. Save them first.")));
  });
  const button = document.querySelector("#delete");
  if (button) {
    onClick(button, button.nextElementSibling, async () => {
      if (confirm(button.dataset.question) && (await call("DELETE", api("competitions", base.name)))) await leaveFor(`${ROOT}/`);
    });
  }
}
