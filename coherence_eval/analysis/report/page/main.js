// Drawing the whole page from the state, and the controls that are always there.

function draw() {
  const focused = document.activeElement?.id;
  const place = report.tasks.indexOf(view.task);
  document.querySelectorAll(".overview").forEach((node, index) => node.toggleAttribute("hidden", index !== place));
  document.querySelectorAll("nav button").forEach((node, index) => (node.ariaPressed = String(index === place)));
  byId("unknown").hidden = !view.unknown.length;
  fill(byId("unknown"), `The URL refers to something that is not in this report: ${view.unknown.join(", ")}.`);
  drawFilters();
  drawBoth();
  drawList();
  drawItem();
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function start() {
  const tabs = document.querySelectorAll("nav button");
  tabs.forEach((tab, index) => tab.addEventListener("click", () => openTask(report.tasks[index])));
  const actions = {
    skip: () => showItems().focus({ preventScroll: true }),
    missed: () => filterBy({ missed: view.state.missed ? "" : "all" }),
    export: exportList,
    more: () => listUpTo(byId("list").children.length + LIST_STEP),
    previous: () => openNeighbour(-1),
    next: () => openNeighbour(1),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  byId("list").addEventListener("keydown", moveInList);
  startZoom();
  addEventListener("popstate", () => {
    zoomDialog().close();
    followAddress();
    if (!history.state) arrive();
  });
  addEventListener("pageshow", draw);
  byId("browser").hidden = false;
  followAddress();
  arrive();
}

/** At an address that was opened or pasted, and not reached through the history. */
function arrive() {
  const isAboutItems = Object.keys(view.state).some((name) => name !== "task" && name !== "model");
  if (isAboutItems || view.unknown.length) showItems();
  if (view.state.item && !view.unknown.length) showItemTop();
  history.replaceState("visited", "");
}

function showItems() {
  byId("browser").scrollIntoView();
  return byId("browser");
}
