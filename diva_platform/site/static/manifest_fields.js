// Binds fields to the keys of a manifest. Only a field that is edited writes, so all else stays exactly as it was.
import { isSame } from "./setup_parts.js";

const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
const boxesOf = (field) => [...field.querySelectorAll("input")];

function localInput(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

// With the offset that the reader's zone has at that time, so that the manifest reads as it was typed.
function zoned(local) {
  const minutes = -new Date(local).getTimezoneOffset();
  const [hours, rest] = [Math.abs(minutes) / 60, Math.abs(minutes) % 60].map((part) => String(Math.floor(part)).padStart(2, "0"));
  return Number.isNaN(minutes) ? local : `${localInput(local)}:00${minutes < 0 ? "-" : "+"}${hours}:${rest}`;
}

const TYPES = {
  text: { show: (field, value) => (field.value = value ?? field.dataset.default ?? ""), read: (field) => field.value },
  checkbox: { show: (field, value) => (field.checked = Boolean(value)), read: (field) => field.checked },
  lines: { show: (field, value) => (field.value = (value ?? []).join("\n")), read: (field) => linesOf(field.value) },
  words: { show: (field, value) => TYPES.lines.show(field, value), read: (field) => field.value.match(/[^\s,;]+/g) ?? [] },
  pairs: {
    show: (field, value) => (field.value = Object.entries(value ?? {}).map((pair) => pair.join(": ")).join("\n")),
    read: (field) => Object.fromEntries(linesOf(field.value).map((line) => line.match(/([^:]*?)\s*(?::\s*(.*))?$/).slice(1, 3).map((part) => part ?? null))),
  },
  checks: {
    show(field, value) {
      for (const box of boxesOf(field)) box.checked = (value ?? field.dataset.default.split(" ")).includes(box.value);
    },
    read: (field) => boxesOf(field).filter((box) => box.checked).map((box) => box.value),
  },
  "datetime-local": { show: (field, value) => (field.value = value ? localInput(value) : ""), read: (field) => field.value && zoned(field.value) },
};

export function bind(part, manifest, onChange) {
  for (const field of part.querySelectorAll("[data-key], .markdown-field textarea")) {
    const key = field.dataset.key ?? field.name;
    const type = TYPES[field.dataset.type ?? field.type] ?? TYPES.text;
    type.show(field, manifest[key]);
    field.oninput = () => {
      const value = type.read(field);
      if (value === "" || ([TYPES.lines, TYPES.words].includes(type) && !value.length)) delete manifest[key];
      else manifest[key] = value;
      onChange?.(key);
    };
  }
}

export function offer(select, values, chosen) {
  select.replaceChildren(...[...new Set([...values, chosen])].filter(Boolean).map((value) => new Option(value, value)));
  if (chosen) select.value = chosen;
}

// Three versions of a manifest: `mine` and `theirs` both began as `base`. Where both changed a value, theirs stays.
export function merge(base, mine, theirs, changes, path = []) {
  if (isSame(base, theirs) || isSame(mine, theirs)) return mine;
  const all = [base, mine, theirs];
  if (all.every((one) => Array.isArray(one) && one.every((member) => member.name))) {
    const byName = all.map((list) => Object.fromEntries(list.map((member) => [` ${member.name}`, member])));
    return Object.values(merge(...byName, changes, path));
  }
  if (all.every((one) => one?.constructor === Object)) {
    const keys = [...new Set([...Object.keys(mine), ...Object.keys(theirs)])];
    const pairs = keys.map((key) => [key, merge(base[key], mine[key], theirs[key], changes, [...path, key.trim()])]);
    return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
  }
  changes.push({ path: path.join("."), isContested: !isSame(base, mine), mine });
  return theirs;
}
