// The open item.

const MOST_RECENT = 30;

/** The latest items, so that Back can draw one at once and find its place in it. @type {Map<Entry, Case>} */
const recent = new Map();

/** What the item was last drawn for, so that typing in a filter leaves it alone. */
let itemDrawnFor = "";

async function drawItem() {
  const { task, state, current } = view;
  const wanted = JSON.stringify([task.title, current?.id, state.model, state.other, state.order, state.missed]);
  if (wanted === itemDrawnFor) return;
  itemDrawnFor = wanted;
  const pane = byId("item");
  if (!current) return fill(pane, note(task.items.length ? "No item matches these filters." : "There are no items."));
  let found = recent.get(current);
  if (!found) {
    pane.ariaBusy = "true";
    found = await loadCase(task, current);
    if (wanted !== itemDrawnFor) return;
    if (!found) return fill(pane, reloadRequest()).removeAttribute("aria-busy");
    recent.set(current, found);
    if (recent.size > MOST_RECENT) recent.delete([...recent.keys()][0]);
  }
  fill(pane, itemContent(current, found)).removeAttribute("aria-busy");
}

function reloadRequest() {
  const text = "This item cannot be loaded. If the report was written again, reload the page; if it was moved, ";
  const reload = button({}, () => location.reload(), "Reload");
  return make("div", { class: "notice", role: "alert" }, `${text}keep report-files beside index.html. `, reload);
}

/** @param {Entry} entry @param {Case} found */
function itemContent(entry, found) {
  const { task, models } = view;
  const named = models.flatMap((model) => {
    const answer = found.answers[model];
    return answer ? [{ name: task.models[model].short, answer }] : [];
  });
  const shown = (named[0]?.answer ?? found.answers.find(Boolean))?.shown ?? 0;
  const texts = named.map(({ answer }) => JSON.stringify(found.views[answer.shown], ["text", "nodes"]));
  const content = [
    new Set(texts).size > 1 &&
      note(`The two runs have different versions of this item. This is the version of ${named[0].name}.`),
    drawParts(found.views[shown], (picture, slot) => placeholder(found, named, picture, slot)),
  ];
  const cards = models.map((model) => answerCard(entry, found, model));
  const answers = [make("div", { class: "columns" }, cards), task.models.length > 1 && everyModel(entry, found)];
  return [
    make("h3", {}, named[0]?.answer.title || found.title),
    make("small", {}, describe(task, entry)),
    // An article is read for its pictures' places, but a question comes before its answer.
    task.isArticle ? [answers, content] : [content, answers],
  ];
}

/** Each model's answer in one line. @param {Entry} entry @param {Case} found */
function everyModel(entry, found) {
  const { task, state } = view;
  const lines = found.answers.map((answer, model) => {
    const readings = (answer?.rounds ?? []).flatMap(({ parsed }) => (parsed ? [readingText(parsed)] : []));
    const name = button(
      { id: `choose-${model}` },
      () => moveTo(changed({ model: task.models[model].id, item: entry.id })),
      modelDot(task, model),
      task.models[model].title,
    );
    return make("li", {}, name, markChip(outcomeOf(task, entry, model)), make("span", {}, readings.join("; ")));
  });
  const isOpen = Boolean(state.missed || document.querySelector("details[open] > .everyone"));
  return fold("Every model's answer", make("ul", { class: "everyone" }, lines), isOpen);
}

function showItemTop() {
  const top = byId("reader").getBoundingClientRect().top;
  if (top < 0 || top > innerHeight * 0.6) byId("reader").scrollIntoView();
}
