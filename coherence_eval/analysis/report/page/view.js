// From a state to the items that it selects. Nothing here touches the page.

/** @param {State} wanted @returns {View} */
function viewOf(wanted) {
  const task = report.tasks.find((one) => one.title === wanted.task) ?? report.tasks[0];
  const { state, unknown } = knownState(task, wanted);
  const models = [...new Set([state.model, state.other])]
    .map((id) => task.models.findIndex((model) => model.id === id))
    .filter((place) => place >= 0);
  const filtered = task.items.filter(filterOf(task, state, models[0]));
  const missed = filtered.filter((entry) => isMissedByAll(task, entry));
  const listed = state.missed
    ? missed.sort((a, b) => b.alike - a.alike)
    : filtered.filter((e) => e.outcomes[models[0]]);
  const bothCounts = new Map();
  for (const both of listed.map((entry) => bothOutcomes(task, entry, models))) {
    bothCounts.set(both, (bothCounts.get(both) ?? 0) + 1);
  }
  const hasBoth = (/** @type {Entry} */ entry) => !state.both || state.both === bothOutcomes(task, entry, models);
  const matches = listed.filter(hasBoth);
  const current = task.items.find((entry) => entry.id === state.item) ?? matches[0];
  return { state, unknown, task, models, missedCount: missed.filter(hasBoth).length, bothCounts, matches, current };
}

/** @param {Task} task @param {State} wanted */
function knownState(task, wanted) {
  const models = task.models.map((model) => model.id);
  /** @type {Record<string, string[]>} */
  const choices = {
    task: [task.title],
    model: models,
    other: models,
    ...Object.fromEntries(task.groupings.map(({ id, groups }) => [`by.${id}`, groups])),
    status: statusChoices(task),
    error: errorChoices(task),
    both: bothChoices(task),
    missed: task.words.length ? ["all"] : [],
    item: task.items.map((entry) => entry.id),
  };
  /** @type {State & Record<string, string>} */
  const state = { task: task.title, model: models[0] };
  const unknown = [];
  for (const [name, value] of Object.entries(wanted).filter(([, value]) => value)) {
    const isFree = name === "search" || name === "order";
    if (isFree || (Object.hasOwn(choices, name) && choices[name].includes(value))) state[name] = value;
    else unknown.push(`${name.replace(/^by\./, "")} “${value}”`);
  }
  if (!state.other || state.other === state.model) {
    delete state.other;
    delete state.both;
  }
  return { state, unknown };
}

/** @param {Task} task @param {State} state @param {number} model @returns {(entry: Entry) => boolean} */
function filterOf(task, state, model) {
  const words = searchable(state.search ?? "")
    .split(/\s+/)
    .filter(Boolean);
  const groups = task.groupings.map(({ id, groups }) => groups.indexOf(state[`by.${id}`] ?? "\0"));
  const passes = task.outcomes.map(
    (outcome) =>
      (!state.status || statusNames(task, outcome).includes(state.status)) &&
      (!state.error || errorNames(outcome).includes(state.error)),
  );
  return (entry) =>
    passes[entry.outcomes[model]] &&
    groups.every((group, index) => group < 0 || group === entry.groups[index]) &&
    words.every((word) => searchable(`${entry.title} ${entry.key}`).includes(word) || word === searchable(entry.id));
}

/** Without case and accents. @param {string} text */
function searchable(text) {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "");
}

/** @param {Task} task @param {Entry} entry @param {number} model */
function outcomeOf(task, entry, model) {
  return task.outcomes[entry.outcomes[model]];
}

/** Such as "right", or nothing for an answer without a score. @param {Task} task @param {Outcome | null} outcome */
function outcomeWord(task, outcome) {
  return outcome && outcome.good !== null ? task.words[outcome.good ? 0 : 1] : "";
}

/** @param {Task} task @param {Outcome | null} outcome */
function statusNames(task, outcome) {
  return outcome ? [outcomeWord(task, outcome), outcome.status, ...outcome.flags].filter(Boolean) : [];
}

/** @param {Outcome | null} outcome */
function errorNames(outcome) {
  return outcome ? [...outcome.shapes, outcome.error_type ?? ""].filter(Boolean) : [];
}

/** @param {Task} task */
function statusChoices(task) {
  return [...new Set([...task.words, ...task.outcomes.flatMap((outcome) => statusNames(task, outcome)).sort()])];
}

/** @param {Task} task */
function errorChoices(task) {
  return [...new Set(task.outcomes.flatMap(errorNames))].sort();
}

/** @param {Task} task */
function bothChoices(task) {
  return task.words.flatMap((first) => task.words.map((second) => `${first}-${second}`));
}

/** Empty unless both models have a score. @param {Task} task @param {Entry} entry @param {number[]} models */
function bothOutcomes(task, entry, models) {
  const words = models.map((model) => outcomeWord(task, outcomeOf(task, entry, model))).filter(Boolean);
  return words.length === 2 ? words.join("-") : "";
}

/** @param {Task} task @param {Entry} entry */
function missCount(task, entry) {
  return entry.outcomes.filter((place) => task.outcomes[place]?.good === false).length;
}

/** A run that never saw it has no say, but one miss among several runs is too few. @param {Task} task @param {Entry} entry */
function isMissedByAll(task, entry) {
  const isSolved = entry.outcomes.some((place) => task.outcomes[place]?.good);
  return !isSolved && missCount(task, entry) >= Math.min(2, task.models.length);
}
