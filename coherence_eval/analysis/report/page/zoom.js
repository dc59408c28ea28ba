// A picture as large as the window, or at its full size.

/** @type {HTMLImageElement | undefined} */
let enlarged;

function zoomDialog() {
  return /** @type {HTMLDialogElement} */ (byId("zoom"));
}

/** @param {HTMLImageElement} picture */
function enlarge(picture) {
  enlarged = picture;
  fill(byId("zoom-caption"), picture.alt);
  fill(byId("zoom-frame"), make("img", { src: picture.src, alt: picture.alt }));
  zoomIn(false);
  if (!zoomDialog().open) zoomDialog().showModal();
}

/** To its own pixels, or to twice the fitted size if that is more. @param {boolean} isIn @param {MouseEvent} [click] */
function zoomIn(isIn, click) {
  const frame = byId("zoom-frame");
  const picture = /** @type {HTMLImageElement} */ (frame.firstChild);
  const fitted = Math.min(frame.clientWidth, (frame.clientHeight * picture.naturalWidth) / picture.naturalHeight);
  picture.style.width = isIn ? `${Math.max(picture.naturalWidth, 2 * fitted)}px` : "";
  frame.classList.toggle("in", isIn);
  byId("zoom-in").ariaPressed = String(isIn);
  if (!isIn) return;
  // The point that was clicked, or else the middle, comes to the middle.
  const box = frame.getBoundingClientRect();
  const [x, y] = click ? [click.x - box.x - box.width / 2, click.y - box.y - box.height / 2] : [0, 0];
  const growth = picture.width / fitted;
  frame.scrollTo((picture.width - box.width) / 2 + x * growth, (picture.height - box.height) / 2 + y * growth);
  frame.focus();
}

function startZoom() {
  const isIn = () => byId("zoom-frame").classList.contains("in");
  byId("zoom-in").addEventListener("click", () => zoomIn(!isIn()));
  byId("zoom-frame").addEventListener("click", (click) => zoomIn(!isIn(), click));
  byId("zoom-close").addEventListener("click", () => zoomDialog().close());
  zoomDialog().addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const pictures = [...byId("item").querySelectorAll("img")];
    // Once zoomed in, the arrow keys scroll.
    const neighbour = step && enlarged && !isIn() && pictures[pictures.indexOf(enlarged) + step];
    if (neighbour) enlarge(neighbour);
  });
}
