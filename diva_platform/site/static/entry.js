// Offers the ways of taking part that the chosen phase takes, and the fields that the chosen way needs.
const form = document.querySelector("#entry");

function update() {
  const way = form.querySelector("#way");
  const taken = form.querySelector("[name=phase]").selectedOptions[0].dataset.ways.split(" ");
  for (const option of way.options) option.hidden = option.disabled = !taken.includes(option.value);
  if (!taken.includes(way.value)) way.value = taken[0];
  for (const fields of form.querySelectorAll("[data-for]")) {
    fields.hidden = fields.disabled = !fields.dataset.for.split(" ").includes(way.value);
  }
}

if (form) {
  form.addEventListener("change", update);
  update();
}
