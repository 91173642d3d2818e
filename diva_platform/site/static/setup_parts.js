// What the modules of the set-up page share.
import { element } from "./parts.js";

export const ROOT = document.querySelector("#setup").dataset.root;

export const api = (...parts) => `${ROOT}/api/${parts.map(encodeURIComponent).join("/")}`;

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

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
