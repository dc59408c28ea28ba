// Texts and pictures, and at each placeholder the right picture beside the chosen ones.

/** @param {Part[]} parts @param {(picture: string, slot: number) => Child} [drawSlot] */
function drawParts(parts, drawSlot) {
  let slot = 0;
  const nodes = parts.map((part) => {
    if (part.slot) return drawSlot?.(part.slot, slot++);
    if (part.picture) return pictureFigure(part.picture);
    if (part.nodes) return make("div", { class: "formatted" }, part.nodes.map(formattedNode));
    return part.text?.trim() && make("p", { class: "text" }, part.text);
  });
  return make("div", { class: "parts" }, nodes);
}

/** markdown.py chooses every tag and attribute. @param {Formatted} node @returns {Child} */
function formattedNode(node) {
  if (typeof node === "string") return node;
  const [tag, attributes, ...children] = node;
  return make(tag, attributes, children.map(formattedNode));
}

/** The place of the round whose choices the article shows. @param {Answer} answer */
function orderInArticle(answer) {
  const place = Number(view.state.order) - 1;
  return answer.rounds[place] ? place : 0;
}

/** @param {Case} found @param {Named[]} named @param {string} right @param {number} slot */
function placeholder(found, named, right, slot) {
  const rounds = named.map(({ answer }) => answer.rounds[orderInArticle(answer)]);
  const chosen = rounds.map((round, side) => {
    if (round?.candidates === undefined || round.isRight === undefined) return null;
    const number = (round.parsed ?? round.lenient)?.[slot];
    const picture = number === undefined ? undefined : found.views[round.candidates][Number(number)]?.picture;
    const isRight = number === round.expected?.[slot];
    const label =
      number === undefined
        ? ""
        : `: ${picture ? imageLabel(round, number) : `Image ${number}`}${round.parsed ? "" : " (lenient)"}`;
    const absence = number === undefined ? "No picture chosen" : "No such picture";
    return pictureFigure(
      picture,
      `${isRight ? "✓" : "✗"} ${named[side].name}${label}`,
      isRight ? "right" : "wrong",
      absence,
    );
  });
  const number = rounds[0]?.expected?.[slot];
  const where = [rounds[0]?.name, `Placeholder ${slot}`].filter(Boolean).join(" · ");
  return make("div", { class: "slot" }, pictureFigure(right, number ? `${where}: Image ${number}` : where), chosen);
}

/** As the model was shown it. @param {Round} round @param {string} number */
function imageLabel(round, number) {
  const isDistractor = !round.expected?.includes(number);
  return `Image ${number}${isDistractor ? ", a distractor" : ""}`;
}

/** @param {string | undefined} name @param {string} [caption] @param {string} [kind] @param {string} [absence] */
function pictureFigure(name, caption = "", kind = "", absence = "") {
  const address = name && pictureAddress(name);
  const blank = make("div", { class: "none" }, name ? "This picture could not be read" : absence);
  let content = blank;
  if (address) {
    const picture = /** @type {HTMLImageElement} */ (
      make("img", { loading: "lazy", src: address, alt: caption || "Picture" })
    );
    content = button({ class: "enlarge", title: "Enlarge" }, () => enlarge(picture), picture);
    picture.onerror = () => content.replaceWith(blank);
  }
  return make("figure", { class: kind }, content, caption && make("figcaption", {}, caption));
}
