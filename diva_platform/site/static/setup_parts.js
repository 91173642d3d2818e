// What the modules of the set-up page share.

export const ROOT = document.querySelector("#setup").dataset.root;

export const api = (...parts) => `${ROOT}/api/${parts.map(encodeURIComponent).join("/")}`;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function sizeOf(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB` : `${Math.round(bytes)} Bytes`;
}

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export const refusal = (message, ...details) => ({ message, details });

export const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

// A string among the children is always text.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function table(titles, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const parts = [element("thead", {}, line("th", titles)), element("tbody", {}, ...rows.map((row) => line("td", row)))];
  return element("div", { className: "scroll", tabIndex: 0 }, element("table", {}, ...parts));
}

export function listed(title, { total, first }, className) {
  const more = total > first.length && `… and ${total - first.length} more`;
  const lines = [...first, more].filter(Boolean).map((line) => element("li", {}, line));
  return total ? element("div", { className }, element("p", {}, title), element("ul", { className: "lines", tabIndex: 0 }, ...lines)) : "";
}
