// Text from results reaches the page only as text nodes and attribute values, never as markup.

/**
 * @param {string} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {...Child} children
 */
function make(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  return fill(node, children);
}

/** @param {HTMLElement} node @param {...Child} children */
function fill(node, ...children) {
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) node.append(child);
  };
  node.replaceChildren();
  add(children);
  return node;
}

/** @param {Record<string, string | number | boolean>} attributes @param {() => void} action @param {...Child} children */
function button(attributes, action, ...children) {
  const node = make("button", { type: "button", ...attributes }, children);
  node.addEventListener("click", action);
  return node;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} text @param {boolean | null} [good] */
function chip(text, good = null) {
  return make("span", { class: `chip ${good === null ? "" : good ? "right" : "wrong"}` }, text);
}

/** @param {string} text */
function note(text) {
  return text && make("p", { class: "note" }, text);
}

/** @param {string} title @param {Child} content @param {boolean} [isOpen] */
function fold(title, content, isOpen = true) {
  const body = typeof content === "string" ? make("pre", { tabindex: 0 }, content) : content;
  return content && make("details", isOpen ? { open: "" } : {}, make("summary", {}, title), body);
}

/** @param {number} count */
function figures(count) {
  return count.toLocaleString("en");
}

/** @param {Task} task @param {number} model */
function modelName(task, model) {
  const { title, mark } = task.models[model];
  return mark ? `${title} (${mark})` : title;
}

/** @param {Task} task @param {number} model */
function modelDot(task, model) {
  return make("span", { class: `dot m${task.models[model].colour}` });
}
