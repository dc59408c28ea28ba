// The controls above the list. They are made once a task, so that they keep the focus, and only show the state.

/** @type {Task | undefined} */
let taskOfFilters;

function drawFilters() {
  const { task, state } = view;
  if (task !== taskOfFilters) makeFilters((taskOfFilters = task));
  for (const control of byId("filters").querySelectorAll("select, input")) {
    const field = /** @type {HTMLInputElement} */ (control);
    const value = state[/** @type {keyof State} */ (field.name)] ?? "";
    if (field.value !== value) field.value = value;
  }
  const missed = byId("missed");
  missed.hidden = !task.words.length;
  missed.setAttribute("aria-pressed", String(Boolean(state.missed)));
  fill(missed, `Missed by every model: ${figures(view.missedCount)}`);
  const notes = [
    task.items.length < task.total &&
      `This page holds a sample of ${figures(task.items.length)} of the ${figures(task.total)} items. ` +
        "The scores above cover them all, but the counts below cover only the sample.",
    state.missed &&
      "No model that saw these items got them right. Check their data, especially where the models' answers agree.",
    task.meaning,
    view.current && !view.matches.includes(view.current) && "The open item does not match these filters.",
  ];
  fill(byId("about"), note(notes.filter(Boolean).join(" ")));
}

/** @param {Task} task */
function makeFilters(task) {
  const models = task.models.map(({ id }, place) => [id, modelName(task, place)]);
  const orAll = (/** @type {string[]} */ names) => [["", "All"], ...names.map((name) => [name, name])];
  fill(
    byId("filters"),
    filterSelect("Model", "model", models),
    filterSelect("Side by side with", "other", [["", "None"], ...models]),
    task.groupings.map(({ id, label, groups }) => filterSelect(label, `by.${id}`, orAll(groups))),
    filterSelect("Status", "status", orAll(statusChoices(task))),
    errorChoices(task).length > 0 && filterSelect("Error type", "error", orAll(errorChoices(task))),
    filterField("Search", "search", make("input", { type: "search", placeholder: "Title or id" })),
  );
}

/** @param {string} label @param {keyof State} name @param {string[][]} options */
function filterSelect(label, name, options) {
  const choices = options.map(([value, text]) => make("option", { value }, text));
  return filterField(label, name, make("select", {}, choices));
}

/** @param {string} label @param {keyof State} name @param {HTMLElement} control */
function filterField(label, name, control) {
  const field = /** @type {HTMLInputElement} */ (control);
  // Without autocomplete="off", the browser puts its own values back on Back and Forward.
  Object.assign(field, { name, ariaLabel: label, autocomplete: "off" });
  field.addEventListener("input", () => {
    filterBy({ [name]: field.value }, name === "search" ? "typing" : undefined);
  });
  return make("label", {}, label, field);
}
