// The filtered list as a spreadsheet.

function exportList() {
  const { task, state, matches } = view;
  const models = state.missed ? [...task.models.keys()] : view.models;
  const fields = ["status", "outcome", task.metric || "score", "remarks", "miss shape", "error type (model-labelled)"];
  const header = [
    "id",
    "title",
    ...task.groupings.map(({ id }) => id),
    ...models.flatMap((model) => fields.map((field) => `${modelName(task, model)}: ${field}`)),
  ];
  const rows = matches.map((entry) => [
    entry.key,
    entry.title,
    ...groupsOf(task, entry),
    ...models.flatMap((model) => {
      const one = outcomeOf(task, entry, model);
      return [
        one?.status,
        outcomeWord(task, one),
        one?.score,
        one?.flags.join("; "),
        one?.shapes.join("; "),
        one?.error_type,
      ];
    }),
  ]);
  // Excel needs the byte order mark to read UTF-8.
  const text = `\ufeff${[header, ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`).join("")}`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  make("a", { href, download: `${task.title.replace(/[^\p{L}\p{N}_-]+/gu, "-")}-items.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A spreadsheet would run text that begins like a formula. @param {string | number | null | undefined} value */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = value.replace(/[\p{Cc}\u2028\u2029]/gu, " ");
  return `"${/^\s*[=+\-@]/.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}
