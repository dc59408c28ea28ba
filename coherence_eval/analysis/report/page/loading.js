// Finding an item's data and its pictures, in the page or beside it.

/** @type {WeakMap<Element, Case>} */
const delivered = new WeakMap();

/** Each item's file calls this. @param {Element} script @param {Case} found */
function deliverItem(script, found) {
  delivered.set(script, found);
}

/** Nothing, if its file is gone. @param {Task} task @param {Entry} entry @returns {Promise<Case | undefined>} */
async function loadCase(task, entry) {
  const name = `${report.tasks.indexOf(task)}-${task.items.indexOf(entry)}`;
  if (report.items) return report.items[name];
  const script = make("script", { src: `${report.itemFolder}${name}.js`, charset: "utf-8" });
  await new Promise((settle) => {
    script.onload = script.onerror = settle;
    document.body.append(script);
  });
  script.remove();
  return delivered.get(script);
}

/** @param {string} name */
function pictureAddress(name) {
  return report.pictures ? report.pictures[name] : `${report.pictureFolder}${name}`;
}
