// Sorts a table by a column.
function sortBy(header) {
  const reversed = { ascending: "descending", descending: "ascending" }[header.ariaSort];
  for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
  header.ariaSort = reversed ?? header.dataset.sort;
  const sign = header.ariaSort === "ascending" ? 1 : -1;
  const body = header.closest("table").tBodies[0];
  const valueOf = (row) => row.cells[header.cellIndex].dataset.value;
  const compare = (a, b) => !a - !b || sign * (Number.isNaN(a - b) ? a.localeCompare(b) : a - b);
  body.append(...[...body.rows].sort((a, b) => compare(valueOf(a), valueOf(b))));
}

for (const header of document.querySelectorAll("th[data-sort]")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}
