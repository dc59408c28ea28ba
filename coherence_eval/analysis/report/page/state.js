// The one state of the page. The address holds it, and every view is drawn from it.

/** @type {ReportData} */
const report = JSON.parse(byId("data").textContent ?? "");

/** @type {View} */
let view;

function followAddress() {
  view = viewOf(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  draw();
}

/**
 * @param {State} state
 * @param {boolean} [isSmallStep] Typing and the arrow keys do not fill the history.
 */
function moveTo(state, isSmallStep = false) {
  view = viewOf(state);
  draw();
  const address = `#${new URLSearchParams(/** @type {Record<string, string>} */ (view.state))}`;
  if (isSmallStep || address === location.hash) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
}

/** The open item stays open if it still matches. @param {State} change @param {boolean} [isSmallStep] */
function filterBy(change, isSmallStep) {
  const { state, matches } = viewOf({ ...view.state, ...change });
  moveTo(matches.some((entry) => entry.id === state.item) ? state : { ...state, item: "", order: "" }, isSmallStep);
}

/** @param {Entry} entry @param {boolean} [isSmallStep] */
function openItem(entry, isSmallStep) {
  moveTo({ ...view.state, item: entry.id, order: "" }, isSmallStep);
  showItemTop();
}

/** The chosen models stay, where the task has them. @param {Task} task */
function openTask(task) {
  const kept = (/** @type {string | undefined} */ id) => task.models.find((model) => model.id === id)?.id;
  moveTo({ task: task.title, model: kept(view.state.model), other: kept(view.state.other) });
}
