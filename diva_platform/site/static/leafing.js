// The left and right arrow keys turn a book's pages, except where they already move something.
const USES_ARROWS = "#map, #shape-list, input, select, textarea, pre:not(.page-text), .scroll";

document.addEventListener("keydown", (event) => {
  const relation = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
  if (!relation || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.target.closest(USES_ARROWS)) return;
  document.querySelector(`.leafing [rel=${relation}]`)?.click();
});
