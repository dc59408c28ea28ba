// Two models side by side: the four counts of their outcomes, each of which filters the list.

function drawBoth() {
  const { task, state, models, bothCounts } = view;
  byId("both").hidden = models.length < 2;
  if (models.length < 2) return;
  const counts = bothChoices(task).map((both) => {
    const words = both.split("-");
    const isChosen = state.both === both;
    const lines = models.map((model, side) =>
      make("span", {}, modelDot(task, model), `${task.models[model].short} ${words[side]} `),
    );
    const count = make("strong", {}, figures(bothCounts.get(both) ?? 0), " ");
    return button(
      { id: `both-${both}`, "aria-pressed": isChosen },
      () => filterBy({ both: isChosen ? "" : both }),
      count,
      lines,
    );
  });
  const uncounted = task.words.length > 0 && bothCounts.get("");
  const lead = task.leads[[...models].sort((a, b) => a - b).join(" ")];
  fill(
    byId("both"),
    make("div", { role: "group", "aria-label": "Outcomes of both" }, counts),
    uncounted ? note(`Items that only one of them, or neither, has a score for: ${figures(uncounted)}.`) : null,
    lead && note(`On the whole task: ${lead}`),
  );
}
