// The fields of a dataset's `sources`, and the preview of the items that they make.
import { bind } from "./manifest_fields.js";
import { counted, element } from "./parts.js";
import { fromTemplate, listed, table } from "./setup_parts.js";

const VISIBILITIES = [["", "Hidden"], ["inputs_public", "Inputs public, truth hidden"], ["public", "Public, with its truth"]];

function patternRow(source, role, onChange) {
  const row = fromTemplate("pattern-template");
  const [path, format, key] = row.querySelectorAll("input, select");
  const before = source.tables?.[role];
  row.querySelector("span").textContent = `Path of ${role}`;
  [path.value, format.value, key.value] = [before?.path ?? source.files?.[role] ?? "", before?.format ?? "", before?.key ?? ""];
  const hasColumns = () => format.selectedOptions[0]?.hasAttribute("data-columns");
  key.parentElement.hidden = !hasColumns();
  row.oninput = () => {
    key.parentElement.hidden = !hasColumns();
    const [files, tables, text] = [(source.files ??= {}), (source.tables ??= {}), path.value.trim().replaceAll("\\", "/")];
    if (text && !format.value) files[role] = text;
    else delete files[role];
    if (text && format.value) tables[role] = { ...before, path: text, format: format.value, key: (hasColumns() && key.value.trim()) || null };
    else delete tables[role];
    onChange();
  };
  return row;
}

// `needed` are the names of the files that the tasks ask for.
export function showSources(part, manifest, needed, onChange) {
  part.replaceChildren(...(manifest.sources ?? []).map((source, index) => {
    const panel = fromTemplate("source-template");
    const roles = new Set([...needed, ...Object.keys({ ...source.files, ...source.tables })]);
    panel.ariaLabel = `Layout ${index + 1}`;
    panel.querySelector(".patterns").append(...[...roles].map((role) => patternRow(source, role, onChange)));
    bind(panel, source, onChange);
    panel.querySelector("[data-act=remove]").onclick = () => {
      manifest.sources.splice(index, 1);
      showSources(part, manifest, needed, onChange);
      onChange();
    };
    return panel;
  }));
}

export function setVisibility(manifest, split, chosen) {
  for (const [key] of VISIBILITIES.slice(1)) {
    manifest[key] = [...(manifest[key] ?? []).filter((name) => name !== split), ...(key === chosen ? [split] : [])];
  }
}

function splitPanel(split, manifest, needed, onChange) {
  const options = VISIBILITIES.map(([key, words]) => new Option(words, key, false, Boolean(manifest[key]?.includes(split.name))));
  const select = element("select", { ariaLabel: `Who sees ${split.name}` }, ...options);
  select.onchange = () => {
    setVisibility(manifest, split.name, select.value);
    onChange();
  };
  const roles = [...new Set([...needed, ...split.examples.flatMap((item) => Object.keys(item.files))])];
  const groups = Object.entries(split.groups).map(([name, count]) => `${name} (${count})`).join(", ");
  const cell = (item, role) => item.files[role] ?? element("span", { className: "missing" }, "missing");
  const rows = split.examples.map((item) => [item.name, ...(groups ? [item.group ?? "–"] : []), ...roles.map((role) => cell(item, role))]);
  const [first] = split.examples;
  return element(
    "div", { className: "split panel" },
    element("div", { className: "row spread" }, element("h3", {}, `${split.name}: ${counted(split.items, "item")}`), select),
    groups && element("small", {}, `Groups: ${groups}`),
    element("small", {}, `Such as ${first.name}: ${Object.entries(first.files).map(([role, path]) => `${role} is ${path}`).join("; ")}`),
    element(
      "details", {}, element("summary", {}, rows.length < split.items ? `Show ${rows.length} of its items` : "Show its items"),
      table(["Item", ...(groups ? ["Group"] : []), ...roles], rows),
    ),
  );
}

export function showPreview(part, { splits, problems, unmatched, warnings }, manifest, needed, onChange) {
  const opened = new Set([...part.querySelectorAll("details")].flatMap((one, index) => (one.open ? [index] : [])));
  part.replaceChildren(
    ...splits.map((split) => splitPanel(split, manifest, needed, onChange)),
    listed(`${counted(problems.total, "problem")} must be mended. Upload what is missing, or change the paths below.`, problems, "notice problem"),
    ...warnings.map((words) => element("p", { className: "notice problem" }, words)),
    listed(`Left out, as part of no item: ${counted(unmatched.total, "file")}.`, unmatched, "notice"),
  );
  part.querySelectorAll("details").forEach((one, index) => (one.open = opened.has(index)));
}
