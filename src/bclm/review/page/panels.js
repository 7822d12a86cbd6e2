// The lists and labels around the image. Names come from users' files, so they are only ever set as text.

import { HELP, keyOf } from "./keys.js";

export const byId = (id) => document.getElementById(id);
const button = (command) => document.querySelector(`[data-command="${command}"]`);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Rows are [title, kind, remark, choose]. Elements are kept, so that a click or a scroll survives an update. */
function fill(list, rows, current) {
  while (list.children.length > rows.length) list.lastChild.remove();
  while (list.children.length < rows.length) list.append(element("li", {}, element("span"), element("span")));
  rows.forEach(([title, kind, remark, choose], index) => {
    const item = list.children[index];
    const arrives = index === current && item.ariaCurrent !== "true";
    Object.assign(item, { onclick: choose, ariaCurrent: index === current });
    if (item.firstChild.textContent !== title) item.firstChild.textContent = title;
    Object.assign(item.lastChild, { className: kind, textContent: remark });
    if (arrives) item.scrollIntoView({ block: "nearest" });
  });
}

export function showOverview({ images, counts, training, message }, key, open) {
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const rows = images.map((image) => [image.name.split("/").at(-1), image.status, image.status, () => open(image.key)]);
  fill(byId("images"), rows, images.findIndex((image) => image.key === key));
  byId("counts").textContent = `${counts.accepted ?? 0} of ${total} accepted`;
  Object.assign(byId("done"), { max: total, value: counts.accepted ?? 0 });
  Object.assign(byId("training"), { hidden: training === null, value: training ?? 0 });
  byId("more").hidden = images.length === total;
  byId("message").textContent = training === null ? message : "Training. Keep working meanwhile.";
  button("train").disabled = training !== null;
}

export function showImage(view, shape, landmark, names, choose) {
  byId("name").textContent = view.name;
  byId("findings").replaceChildren(...view.findings.map(({ message }) => element("li", {}, message)));
  const confidence = shape?.confidence == null ? "" : `, ${Math.round(100 * shape.confidence)}% sure`;
  byId("object").textContent = shape ? `Object ${view.shapes.indexOf(shape) + 1} of ${view.shapes.length}${confidence}` : "No object";
  const rows = (shape ? names : []).map((name, index) => {
    const kinds = { missing: shape.missing.includes(index), pinned: shape.pinned.includes(index), suggested: index === shape.suggestion };
    const kind = Object.keys(kinds).find((each) => kinds[each]) ?? "";
    return [name, kind, kind || (shape.points[index] && shape.ellipses ? `± ${shape.ellipses[index][0].toFixed(1)} px` : ""), () => choose(index)];
  });
  fill(byId("landmarks"), rows, landmark);
  const possible = { undo: view.undo, redo: view.redo, delete: shape, unpin: shape, missing: shape, accept: !view.error };
  Object.assign(possible, { nextObject: view.shapes.length > 1, suggestion: shape?.suggestion != null });
  for (const [command, allowed] of Object.entries(possible)) button(command).disabled = !allowed;
}

export function showSaved(waiting, trouble) {
  byId("saved").textContent = trouble ? `Not saved: ${trouble}` : waiting ? "Saving…" : "Saved";
  byId("saved").classList.toggle("trouble", Boolean(trouble));
}

let noticeTimer;
export function notice(words) {
  Object.assign(byId("notice"), { textContent: words, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId("notice").hidden = true), 6000);
}

export function setUp(run) {
  byId("keys").append(...HELP.flatMap(([keys, words]) => [element("dt", {}, keys), element("dd", {}, words)]));
  byId("help").onclick = () => byId("help").close();
  for (const each of document.querySelectorAll("[data-command]")) {
    each.title = keyOf(each.dataset.command) ?? "";
    each.onclick = () => run(each.dataset.command);
  }
  // After a click, keys should again go to the image.
  addEventListener("pointerup", () => document.activeElement.blur());
  byId("contrast").oninput = byId("brightness").oninput = () => adjust("contrast", 0);
}

export function adjust(slider, step) {
  byId(slider).valueAsNumber += step;
  const filters = ["brightness", "contrast"].filter((name) => byId(name).valueAsNumber);
  byId("photo").style.filter = filters.map((name) => `${name}(${2 ** byId(name).valueAsNumber})`).join(" ");
}
