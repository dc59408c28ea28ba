// The one state of the page. The address holds it, and every view is drawn from it.

/** @type {ReportData} */
const report = JSON.parse(byId("data").textContent ?? "");

/** @type {View} */
let view;

/** @type {Step | undefined} */
let lastStep;

function followAddress() {
  view = viewOf(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  lastStep = undefined;
  draw();
}

/** @param {State} state @param {Step} [step] A run of steps of one kind is one entry of the history. */
function moveTo(state, step) {
  view = viewOf(state);
  const address = `#${new URLSearchParams(/** @type {Record<string, string>} */ (view.state))}`;
  const replaces = (step && step === lastStep) || address === location.hash;
  lastStep = step;
  // Before drawing, so that the entry that is left keeps its place on the page. A mail viewer may forbid it.
  try {
    history[replaces ? "replaceState" : "pushState"]("visited", "", address);
  } finally {
    draw();
  }
}

/** The open item stays open if it still matches. @param {State} change @param {Step} [step] */
function filterBy(change, step) {
  const { state, matches } = viewOf(changed(change));
  moveTo(matches.some((entry) => entry.id === state.item) ? state : { ...state, item: "", order: "" }, step);
}

/** Choosing the model of the other side swaps the two. @param {State} change @returns {State} */
function changed(change) {
  const { model, other, both } = view.state;
  const swaps = other && (change.model === other || change.other === model);
  const swapped = swaps && { model: other, other: model, both: both?.split("-").reverse().join("-") };
  return { ...view.state, ...change, ...swapped };
}

/** @param {Entry} entry @param {Step} [step] */
function openItem(entry, step) {
  moveTo({ ...view.state, item: entry.id, order: "" }, step);
  showItemTop();
}

/** The chosen models stay, where the task has them. @param {Task} task */
function openTask(task) {
  const kept = (/** @type {string | undefined} */ id) => task.models.find((model) => model.id === id)?.id;
  if (task !== view.task) moveTo({ task: task.title, model: kept(view.state.model), other: kept(view.state.other) });
}
