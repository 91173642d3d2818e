// Offers what the chosen task and phase take, and the fields that the chosen way needs.
const form = document.querySelector("#entry");

// `keyOf` gives the word by which `offered` lists an option.
function offer(select, offered, keyOf) {
  const options = [...select.options];
  for (const option of options) option.hidden = option.disabled = !offered.split(" ").includes(keyOf(option));
  if (select.selectedOptions[0]?.disabled !== false) select.selectedIndex = options.findIndex((option) => !option.disabled);
  return options.filter((option) => !option.disabled).length;
}

function update(event) {
  const [way, mode] = [form.querySelector("#way"), form.querySelector("[name=mode]")];
  const board = `${form.querySelector("[name=task]").value} ${form.querySelector("[name=phase]").value}`;
  for (const part of form.querySelectorAll("[data-board]")) part.hidden = part.dataset.board !== board;
  const { ways, modes } = form.querySelector("[data-ways]:not([hidden])").dataset;
  offer(way, ways, (option) => option.value);
  // One item is the default, which needs no words.
  mode.closest("label").hidden = offer(mode, modes, (option) => option.value || "item") === 1 && !mode.value;
  for (const fields of form.querySelectorAll("[data-for]")) {
    fields.hidden = fields.disabled = !fields.dataset.for.split(" ").includes(way.value);
  }
  form.querySelector("[name=command]").required = way.value === "vm";
  // A link goes in the field of the file that it stands for, and whichever was given last counts.
  const [link, file] = [form.querySelector("#link"), form.querySelector("[type=file]:enabled")];
  if (!file) return;
  if (event?.target === file) link.value = "";
  if (link.value) file.value = "";
  [link.name, file.required] = [link.value && file.name, !link.value];
}

if (form) {
  for (const kind of ["input", "change"]) form.addEventListener(kind, update);
  update();
}
