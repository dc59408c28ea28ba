// The list of the items that match.

const LIST_STEP = 100;

/** The filters that the list was last drawn for. */
let listedFor = "";

function drawList() {
  const { task, state, matches, current } = view;
  const list = byId("list");
  const filters = JSON.stringify(Object.entries(state).filter(([name]) => name !== "item" && name !== "order"));
  if (filters !== listedFor) {
    listedFor = filters;
    list.replaceChildren();
    list.scrollTop = 0;
  }
  const place = current ? matches.indexOf(current) : -1;
  listUpTo(Math.max(LIST_STEP, place + 1));
  byId("count").textContent = `${figures(matches.length)} of ${figures(task.items.length)}`;
  const chosen = list.children[place]?.querySelector("button");
  for (const earlier of list.querySelectorAll('[tabindex="0"]')) {
    earlier.removeAttribute("aria-current");
    earlier.setAttribute("tabindex", "-1");
  }
  (chosen ?? list.querySelector("button"))?.setAttribute("tabindex", "0");
  if (chosen) {
    chosen.setAttribute("aria-current", "true");
    // scrollIntoView would move the page too.
    const lowest = chosen.offsetTop + chosen.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, lowest + 4), chosen.offsetTop - 4);
  }
  // A disabled button would lose the focus.
  byId("previous").ariaDisabled = String(place <= 0);
  byId("next").ariaDisabled = String(place + 1 >= matches.length);
  byId("export").toggleAttribute("disabled", !matches.length);
}

/** @param {number} count */
function listUpTo(count) {
  const list = byId("list");
  for (const entry of view.matches.slice(list.children.length, count)) list.append(listEntry(entry));
  byId("more").hidden = list.children.length >= view.matches.length;
}

/** @param {Entry} entry */
function listEntry(entry) {
  const { task, state, models } = view;
  const marks = make(
    "span",
    { class: "chips" },
    models.map((model) => markChip(outcomeOf(task, entry, model))),
  );
  const alike = entry.alike > 1 ? `, ${entry.alike} with the same answer` : "";
  const missed =
    state.missed && make("small", {}, `Missed by ${missCount(task, entry)} of ${task.models.length}${alike}`);
  const lines = [make("b", {}, entry.title), marks, make("small", {}, describe(task, entry)), missed];
  return make(
    "li",
    {},
    button({ tabindex: -1 }, () => openItem(entry), lines),
  );
}

/** @param {Outcome | null} outcome */
function markChip(outcome) {
  return outcome ? chip(outcome.mark || outcome.status, outcome.good) : chip("not run");
}

/** @param {Task} task @param {Entry} entry */
function describe(task, entry) {
  return [...groupsOf(task, entry), entry.key].filter(Boolean).join(" · ");
}

/** @param {Task} task @param {Entry} entry */
function groupsOf(task, entry) {
  return task.groupings.map(({ groups }, index) => groups[entry.groups[index]] ?? "");
}

/** @param {number} distance @param {Step} [step] */
function openNeighbour(distance, step) {
  const neighbour = view.current && view.matches[view.matches.indexOf(view.current) + distance];
  if (neighbour) openItem(neighbour, step);
}

/** @param {KeyboardEvent} event */
function moveInList(event) {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  openNeighbour(event.key === "ArrowDown" ? 1 : -1, "arrow key");
  const chosen = /** @type {HTMLElement | null} */ (byId("list").querySelector("[aria-current]"));
  chosen?.focus({ preventScroll: true });
  chosen?.scrollIntoView({ block: "nearest" });
}
