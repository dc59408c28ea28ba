"use strict";
// Text from results reaches the page only as text nodes and attribute values, never as markup.
const report = (() => {
  const PAGE_SIZE = 100;
  const byId = (id) => document.getElementById(id);
  let tasks, task, filters, matches, listed, current;

  function make(tag, attributes, ...children) {
    const node = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children.flat().filter(Boolean));
    return node;
  }

  const chip = (text) => make("span", { class: `chip ${["right", "wrong"].includes(text) ? text : ""}` }, text);

  function addFilter(label, control) {
    control.addEventListener("input", applyFilters);
    control.setAttribute("aria-label", label);
    byId("filters").append(make("label", {}, label, control));
    return control;
  }

  function addSelect(label, names, nothing) {
    const options = names.map((name, index) => make("option", { value: index }, name));
    return addFilter(label, make("select", {}, nothing && make("option", { value: "" }, nothing), options));
  }

  function showTask(number) {
    task = tasks[number];
    document.querySelectorAll(".overview").forEach((node, index) => (node.hidden = index !== number));
    document.querySelectorAll("nav button").forEach((node, index) => node.setAttribute("aria-pressed", index === number));
    const outcomes = task.outcomes.flat().filter(Boolean);
    const distinct = (values) => [...new Set(values)].sort();
    byId("filters").replaceChildren();
    filters = {
      model: addSelect("Model", task.models),
      other: addSelect("Side by side with", task.models, "None"),
      groups: Object.entries(task.groupings).map(([name, values]) => addSelect(name, values, "All")),
      status: addSelect("Status", distinct(outcomes.flatMap(statusNames)), "All"),
      error: addSelect("Error type", distinct(outcomes.flatMap((outcome) => outcome[2])), "All"),
      search: addFilter("Search", make("input", { type: "search", placeholder: "Title or id" })),
    };
    current = null;
    applyFilters();
  }

  const statusNames = ([status, mark]) => (["right", "wrong"].includes(mark) ? [status, mark] : [status]);
  const allows = (select, names) => select.value === "" || names.includes(select.selectedOptions[0].textContent);

  function applyFilters() {
    const outcomes = task.outcomes[filters.model.value];
    const words = filters.search.value.toLowerCase().split(/\s+/);
    matches = [...task.items.keys()].filter((number) => {
      const [key, title, groups] = task.items[number];
      return (
        outcomes[number] &&
        filters.groups.every((select, index) => select.value === "" || Number(select.value) === groups[index]) &&
        allows(filters.status, statusNames(outcomes[number])) &&
        allows(filters.error, outcomes[number][2]) &&
        words.every((word) => `${title} ${key}`.toLowerCase().includes(word))
      );
    });
    byId("count").textContent = `${matches.length.toLocaleString("en")} of ${task.items.length.toLocaleString("en")}`;
    byId("list").replaceChildren();
    listed = 0;
    listMore();
    if (matches.length) open(matches.includes(current) ? current : matches[0]);
    else {
      current = null;
      byId("item").replaceChildren(make("p", { class: "note" }, "No item matches these filters."));
    }
  }

  function describe(number) {
    const [key, , groups] = task.items[number];
    return [...Object.values(task.groupings).map((names, index) => names[groups[index]]), key].filter(Boolean).join(" · ");
  }

  function listMore() {
    for (const number of matches.slice(listed, listed + PAGE_SIZE)) {
      const [status, mark] = task.outcomes[filters.model.value][number];
      const title = make("b", {}, task.items[number][1]);
      const button = make("button", { type: "button", "data-item": number, tabindex: -1 }, title, chip(mark || status), make("small", {}, describe(number)));
      button.addEventListener("click", () => open(number));
      byId("list").append(make("li", {}, button));
    }
    listed += PAGE_SIZE;
    byId("more").hidden = listed >= matches.length;
  }

  function open(number) {
    current = number;
    const buttons = [...byId("list").querySelectorAll("button")];
    const chosen = buttons.find((button) => Number(button.dataset.item) === number);
    for (const button of buttons) {
      button.setAttribute("aria-current", button === chosen);
      button.tabIndex = button === (chosen || buttons[0]) ? 0 : -1;
    }
    const script = make("script", { src: `report-files/items/${tasks.indexOf(task)}-${number}.js`, charset: "utf-8" });
    script.onload = () => script.remove();
    script.onerror = () => byId("item").replaceChildren("This item's file is missing: keep report-files beside index.html.");
    document.body.append(script);
  }

  function moveWithArrows(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const place = matches.indexOf(Number(event.target.dataset.item)) + step;
    if (!step || matches[place] === undefined) return;
    event.preventDefault();
    if (place >= listed) listMore();
    open(matches[place]);
    byId("list").querySelector('[aria-current="true"]').focus();
  }

  function figure(thumbnail, caption, kind = "") {
    const picture = thumbnail
      ? make("img", { src: `report-files/thumbnails/${thumbnail}`, alt: caption || "Picture", loading: "lazy" })
      : make("div", { class: "none" }, "No picture chosen");
    return make("figure", { class: kind }, picture, caption && make("figcaption", {}, caption));
  }

  function article(parts, answers) {
    let slot = 0;
    return parts.map((part) => {
      if (part.picture) return figure(part.picture);
      if (!part.slot) return part.text && make("p", { class: "text" }, part.text);
      const chosen = answers.map(([model, answer]) => {
        const right = answer.chosen[slot] === part.slot;
        return figure(answer.chosen[slot], `${right ? "✓" : "✗"} ${model}`, right ? "right" : "wrong");
      });
      return make("div", { class: "slot" }, figure(part.slot, `Belongs at place ${++slot}`), chosen);
    });
  }

  const fold = (title, text, isOpen) =>
    text && make("details", isOpen ? { open: "" } : {}, make("summary", {}, title), make("pre", { tabindex: 0 }, text));

  function answerCard([model, answer]) {
    const scores = Object.entries(answer.scores).map(([name, value]) => `${name} ${value}`);
    const verdict = answer.verdict;
    return make(
      "section",
      { class: "answer" },
      make("h4", {}, model),
      make("div", { class: "chips" }, [...statusNames([answer.status, answer.mark]).filter((name) => name !== "ok"), ...answer.errors, ...scores].map(chip)),
      answer.expected && make("p", { class: "note" }, `Right answer: ${answer.expected}`),
      fold("Why it failed", answer.failure, true),
      answer.replies.flatMap((reply) => [fold(`Reasoning ${reply.call}`, reply.reasoning), fold(`Reply ${reply.call}`, reply.text, true)]),
      article(answer.drawn, []),
      answer.judge.map((reply) => fold(`Judge ${reply.call} (model-labelled)`, reply.text, true)),
      verdict && fold("Judge's verdict (model-labelled)", `${verdict.type}; also ${verdict.also.join(", ")}\n\n${verdict.reason}`, true),
    );
  }

  function item(taskNumber, number, data) {
    if (tasks[taskNumber] !== task || number !== current) return;
    const models = [...new Set([filters.model.value, filters.other.value])].filter((value) => data.answers[value]);
    const answers = models.map((value) => [task.models[value], data.answers[value]]);
    byId("item").replaceChildren(
      make("h3", {}, data.title),
      make("small", {}, describe(number)),
      make("div", { class: "columns" }, answers.map(answerCard)),
      ...article(data.parts, answers).filter(Boolean),
    );
  }

  function start(data) {
    tasks = data;
    document.querySelectorAll("nav button").forEach((node, index) => node.addEventListener("click", () => showTask(index)));
    byId("more").addEventListener("click", listMore);
    byId("list").addEventListener("keydown", moveWithArrows);
    showTask(0);
  }

  return { start, item };
})();
