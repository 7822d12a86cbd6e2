// What is shown and selected, and the commands that change it.

import { listenToKeys } from "./keys.js";
import { adjust, byId, notice, setUp, showImage, showOverview, showSaved } from "./panels.js";
import { ask, Outbox, Refusal } from "./server.js";
import { Stage } from "./stage.js";

const PAGE = 200; // images in the list
let overview = null;
let view = { shapes: [], findings: [] };
let [shapeId, landmark, limit] = [null, 0, PAGE];
let dragged = null; // where the held point is
let [previewing, opening] = [false, 0];

const shape = () => view.shapes.find((each) => each.id === shapeId) ?? view.shapes[0];
const point = () => (shape()?.missing.includes(landmark) ? null : shape()?.points[landmark]);
const placed = () => shape()?.points.filter(Boolean) ?? [];
// Until the first object is accepted, there is always room for one more landmark.
const names = () => (view.names?.length === shape()?.points.length ? view.names : numbered((shape()?.points.length ?? 0) + !view.names)) ?? [];
const numbered = (count) => Array.from({ length: count }, (_, index) => String(index + 1));
const isPlacing = () => Boolean(view.key && !view.error && (shape() ? !point() : overview?.round === null));

const outbox = new Outbox(showSaved);
export const stage = new Stage(byId("photo"), byId("overlay"), scene, {
  grab(grabbed, index) {
    [shapeId, landmark] = [grabbed.id, index];
    render();
  },
  drag,
  drop(at) {
    dragged = null;
    pin(at);
  },
  click: (at) => isPlacing() && place(at),
  box: add,
});

function scene() {
  const suspects = view.status === "suspect" ? view.findings.flatMap((finding) => finding.landmarks) : [];
  return { shapes: view.shapes, current: shape(), landmark, suspects, label: names()[landmark], aiming: isPlacing() };
}

function hint() {
  if (view.error) return view.error;
  if (isPlacing()) return `Click on landmark ${names()[landmark] ?? 1}` + (view.names ? "." : ". Press Enter after the last one.");
  if (!shape()) return "Nothing was found. Shift-drag a box around the object, or accept the image as empty.";
  return shape().suggestion === null ? "" : `Check ${names()[shape().suggestion]} first. Drag a point, and the others follow.`;
}

function render() {
  showImage(view, shape(), landmark, names(), select);
  byId("hint").textContent = hint();
  stage.draw();
}

function select(index) {
  landmark = (index + names().length) % (names().length || 1);
  if (point()) stage.reveal(point());
  render();
}

async function open(key) {
  const turn = ++opening;
  const photo = Object.assign(new Image(), { src: `api/images/${key}/pixels`, id: "photo", alt: "", draggable: false });
  const [fresh] = await Promise.all([ask(`images/${key}`), photo.decode().catch(() => (photo.hidden = true))]);
  const shown = photo.hidden ? await ask(`images/${key}`) : fresh;
  if (turn !== opening) return;
  byId("photo").replaceWith((stage.photo = photo));
  [view, shapeId, dragged] = [shown, null, null];
  landmark = view.findings[0]?.landmarks[0] ?? shape()?.suggestion ?? 0;
  history.replaceState(null, "", `#${key}`);
  adjust("contrast", 0);
  stage.frame(view.shapes.length === 1 && placed().length === names().length ? placed() : []);
  render();
  showOverview(overview, key, (other) => attempt(open(other)));
}

async function refresh() {
  const before = overview?.round;
  overview = await ask(`overview/${limit}`);
  showOverview(overview, view.key, (key) => attempt(open(key)));
  if (view.key && before !== overview.round && ["new", "predicted"].includes(view.status) && !dragged) await reload();
}

/** Show what another tab or a new model has made of this image. */
async function reload() {
  const fresh = await ask(`images/${view.key}`);
  if (fresh.key !== view.key || !outbox.isEmpty || dragged) return;
  view = fresh;
  render();
}

/** `describe` is called when the edit's turn comes, so it sees what the earlier ones did. */
async function edit(describe, then = () => {}) {
  const key = view.key;
  try {
    await outbox.send(key, describe, (answer) => {
      if (key !== view.key) return;
      const held = dragged ?? nudged;
      view = answer;
      if (held && shape()) shape().points[landmark] = held;
      then();
      render();
    });
    return true;
  } catch (error) {
    notice(error.message);
    await reload();
    return false;
  }
}

function mark(kind, more = {}) {
  const change = { kind, shape: shape()?.id, landmark, ...more };
  return shape() && edit(() => change);
}

function pin(at) {
  shape().points[landmark] = at;
  stage.draw();
  return mark("pin", { point: at });
}

/** At most one request is under way, and the next one takes the newest position. */
async function drag(at) {
  dragged = shape().points[landmark] = at;
  stage.draw();
  if (previewing) return;
  previewing = true;
  for (let sent = null; dragged && dragged !== sent; ) {
    const [start, key] = [performance.now(), view.key];
    const change = { kind: "pin", shape: shape().id, landmark, point: (sent = dragged) };
    const answer = await ask(`images/${key}/preview`, change).catch(() => null);
    if (!answer || !dragged || key !== view.key) break;
    view.shapes = answer.shapes;
    shape().points[landmark] = dragged;
    stage.draw();
    performance.measure("drag", { start });
  }
  previewing = false;
}

function add(box) {
  return edit(
    () => ({ kind: "add", box }),
    () => ([shapeId, landmark] = [view.shapes.at(-1).id, view.shapes.at(-1).suggestion ?? 0]),
  );
}

// Clicks may come faster than their answers, so each one takes its landmark when its turn comes.
let adding = null;
function place(at) {
  if (!shape()) adding ??= add(stage.visibleBox).finally(() => (adding = null));
  const next = () => names().findIndex((_, index) => !shape().points[index] && !shape().missing.includes(index));
  return edit(
    () => ({ kind: "pin", shape: shape()?.id, landmark, point: at }),
    () => (landmark = next() < 0 ? landmark : next()),
  );
}

// A run of arrow keys is one edit.
let [nudged, nudgeTimer] = [null, null];
function arrow(step, pans) {
  if (pans || !point()) return stage.pan(step.map((value) => -value * (pans ? 40 : 3)));
  nudged = point().map((value, axis) => value + step[axis] * Math.min(1, 4 / stage.scale));
  drag(nudged);
  showSaved(1);
  clearTimeout(nudgeTimer);
  nudgeTimer = setTimeout(endNudge, 300);
}

function endNudge() {
  const at = nudged;
  if (!at) return;
  dragged = nudged = null;
  pin(at);
}

function step(offset) {
  const keys = overview.images.map((image) => image.key);
  if (keys.indexOf(view.key) + 2 >= limit) limit += PAGE;
  return open(keys.at((keys.indexOf(view.key) + offset) % keys.length));
}

const commands = {
  async accept() {
    const [key, shown] = [view.key, view];
    if (view.error || !(await edit(() => ({ kind: "accept", seen: (view.key === key ? view : shown).shapes })))) return;
    await refresh();
    const next = overview.images.find((image) => !["accepted", "unreadable"].includes(image.status));
    if (!next) notice(`Every image is accepted. They are in ${overview.output}.`);
    else if (key === view.key) await open(next.key);
  },
  nextImage: () => step(1),
  previousImage: () => step(-1),
  nextPoint: () => select(landmark + 1),
  previousPoint: () => select(landmark - 1),
  suggestion: () => select(shape()?.suggestion ?? landmark),
  pin: () => (isPlacing() ? place(stage.toImage(stage.middle)) : point() && pin(point())),
  unpin: () => mark("unpin"),
  async missing() {
    const [wasPlacing, wasMissing] = [isPlacing(), shape()?.missing.includes(landmark)];
    if ((await mark(wasMissing ? "unpin" : "missing")) && wasPlacing && !wasMissing) select(landmark + 1);
  },
  add: () => add(stage.visibleBox.map((value, index, box) => (index < 2 ? value + 0.13 * box[index + 2] : 0.74 * value))),
  delete: () => mark("delete"),
  nextObject() {
    shapeId = view.shapes[(view.shapes.indexOf(shape()) + 1) % view.shapes.length]?.id;
    select(shape()?.suggestion ?? landmark);
  },
  undo: () => edit(() => ({ kind: "undo" })),
  redo: () => edit(() => ({ kind: "redo" })),
  zoomIn() {
    stage.zoom(1.5);
    if (point()) stage.centre(point());
  },
  zoomOut: () => stage.zoom(1 / 1.5),
  wholeImage: () => stage.frame(),
  wholeObject: () => stage.frame(placed()),
  moreContrast: () => adjust("contrast", 0.2),
  lessContrast: () => adjust("contrast", -0.2),
  brighter: () => adjust("brightness", 0.2),
  darker: () => adjust("brightness", -0.2),
  train: () => ask("train", {}).then(refresh),
  export: () => ask("export", {}).then(() => notice(`Wrote ${overview.output}.`)),
  help: () => byId("help").showModal(),
  more() {
    limit += PAGE;
    return refresh();
  },
};

async function attempt(work) {
  try {
    await work;
  } catch (error) {
    notice(error instanceof TypeError ? "The server is not running. Start it again with the same command." : error.message);
  }
}

function run(command) {
  endNudge();
  if (!dragged) attempt(commands[command]());
}

setUp(run);
listenToKeys(run, arrow);
addEventListener("pointerdown", endNudge, { capture: true });
addEventListener("beforeunload", endNudge, { capture: true });
addEventListener("focus", () => view.key && reload().catch(() => {}));
await refresh();
await attempt(
  open(location.hash.slice(1) || overview.images[0].key).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    return open(overview.images[0].key);
  }),
);
showSaved(0);
setInterval(() => dragged || refresh().catch(() => {}), 1000);
