// One model's answer to the open item.

/** @param {Entry} entry @param {Case} found @param {number} model */
function answerCard(entry, found, model) {
  const { task } = view;
  const [answer, outcome] = [found.answers[model], outcomeOf(task, entry, model)];
  const heading = make("h4", {}, modelDot(task, model), modelName(task, model));
  if (!answer || !outcome)
    return make("section", { class: "answer" }, heading, note("This run does not have this item."));
  const word = outcomeWord(task, outcome);
  const chips = [
    word && chip(word, outcome.good),
    outcome.status !== "ok" && chip(outcome.status),
    outcome.flags.map((flag) => make("span", { class: "chip flag" }, flag)),
    errorNames(outcome).map((name) => chip(name)),
    Object.entries(answer.scores).map(([name, value]) => chip(`${name} ${value}`)),
  ];
  const calls = Object.entries(answer.judgeSaid);
  return make(
    "section",
    { class: "answer" },
    heading,
    make("div", { class: "chips" }, chips),
    answer.notes.map(note),
    fold("Why it failed", answer.failure),
    answer.rounds.map((round, place) => roundContent(found, answer, round, place)),
    answer.drawn !== null && fold("The answer with its pictures", drawParts(found.views[answer.drawn])),
    calls.map(([call, said]) => replyFolds(`Verdict${calls.length > 1 ? ` on ${call}` : ""}, ${answer.judge}`, said)),
    answer.verdicts.map(({ judge, type, also, reason }) =>
      fold(`Verdict, ${judge}`, `${type}${also.length ? `; also ${also.join(", ")}` : ""}\n\n${reason}`),
    ),
  );
}

/** @param {Case} found @param {Answer} answer @param {Round} round @param {number} place */
function roundContent(found, answer, round, place) {
  const candidates = round.candidates === undefined ? [] : found.views[round.candidates];
  const hasDistractors = candidates.length > (round.expected?.length ?? 0);
  const presented = round.name || hasDistractors ? candidates : [];
  const strip = presented.map(({ picture }, number) => pictureFigure(picture, imageLabel(round, String(number))));
  const content = [
    round.question !== undefined && drawParts(found.views[round.question]),
    strip.length > 0 && make("div", { class: "strip" }, strip),
    readings(round),
    round.said && replyFolds("Reply", round.said),
  ];
  if (!round.name) return content;
  const isPlaced = place === orderInArticle(answer);
  const choose = () => {
    moveTo({ ...view.state, item: view.current?.id, order: String(place + 1) });
    const article = /** @type {HTMLElement} */ (document.querySelector("#item > .parts"));
    article.tabIndex = -1;
    article.focus({ preventScroll: true });
    article.scrollIntoView();
  };
  const heading = make(
    "h5",
    {},
    `${round.name} `,
    round.isRight !== undefined && chip(round.isRight ? "right" : "wrong", round.isRight),
    round.shape && chip(round.shape),
    strip.length > 0 && button({ "aria-pressed": isPlaced }, choose, "Show in the article"),
  );
  return make("section", { class: "round" }, heading, content);
}

/** What was read from the reply, above the right answer. @param {Round} round */
function readings(round) {
  const { expected, parsed, lenient, byJudge } = round;
  /** @param {string} title @param {Child} value */
  const line = (title, value) => value && [make("dt", {}, title), make("dd", {}, value)];
  const isUnread = round.isRight === false && !parsed;
  const lines = [
    line("Parsed", isUnread ? "The parser found no answer." : parsed && againstExpected(parsed, expected)),
    line("Lenient parser", lenient && againstExpected(lenient, expected)),
    line("Read by the judge", byJudge && readingText(byJudge)),
    line("Right answer", expected && readingText(expected)),
  ];
  return lines.some(Boolean) && make("dl", { class: "readings" }, lines);
}

/** @param {Reading} reading */
function readingText(reading) {
  return Array.isArray(reading) ? `[${reading.join(", ")}]` : reading;
}

/** A list, with its wrong entries marked. @param {Reading} reading @param {Reading | undefined} expected */
function againstExpected(reading, expected) {
  if (!Array.isArray(reading)) return reading;
  const entries = reading.map((one, slot) => [
    slot > 0 && ", ",
    one === expected?.[slot] ? one : make("mark", {}, one),
  ]);
  return ["[", entries, "]"];
}

/** @param {string} title @param {Said} said */
function replyFolds(title, said) {
  const remarks = [title, said.tries > 1 && `the last of ${said.tries}`, said.isCutOff && "cut off at the token limit"];
  return [
    fold("Reasoning", said.reasoning, false),
    fold(remarks.filter(Boolean).join(", "), said.text || [note("It is empty.")]),
  ];
}
