// Each command's keys, and what the help says of it.

const KEYS = {
  accept: [["Enter"], "Accept, and go on"],
  nextImage: [["n", "PageDown"], "Next image"],
  previousImage: [["p", "PageUp"], "Previous image"],
  nextPoint: [["."], "Next landmark"],
  previousPoint: [[","], "Previous landmark"],
  suggestion: [["s"], "The landmark most worth a look"],
  pin: [["Space"], "Pin it, or place it at the ring"],
  unpin: [["u"], "Let the model place it"],
  missing: [["m"], "Mark it missing, or not"],
  add: [["a"], "Add an object that fills the view"],
  delete: [["Delete", "Backspace"], "Delete the object"],
  nextObject: [["o"], "Next object"],
  undo: [["Ctrl+z"], "Undo"],
  redo: [["Ctrl+y", "Ctrl+Z"], "Redo"],
  zoomIn: [["+", "="], "Zoom in on the landmark"],
  zoomOut: [["-"], "Zoom out"],
  wholeImage: [["0"], "Show the whole image"],
  wholeObject: [["f"], "Show the object"],
  moreContrast: [["c"], "More contrast"],
  lessContrast: [["C"], "Less contrast"],
  brighter: [["b"], "Brighter"],
  darker: [["B"], "Darker"],
  train: [["t"], "Train"],
  export: [["e"], "Write the output now"],
  help: [["?"], "These keys"],
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const HELP = [
  ["Arrows", "Move the landmark; with Shift, further"],
  ["Ctrl+Arrows", "Pan"],
  ...Object.values(KEYS).map(([keys, words]) => [keys.join("  "), words]),
];

export const keyOf = (command) => KEYS[command]?.[0][0];

export function listenToKeys(run, arrow) {
  addEventListener("keydown", (event) => {
    const control = event.ctrlKey || event.metaKey;
    const key = (control ? "Ctrl+" : "") + (event.key === " " ? "Space" : event.key);
    // A control that was reached by Tab keeps its own keys.
    const owned = event.target.matches("button, input") && (event.key in ARROWS || ["Enter", "Space"].includes(key));
    const command = Object.keys(KEYS).find((name) => KEYS[name][0].includes(key));
    if (owned || event.altKey || document.querySelector("dialog[open]") || !(command || event.key in ARROWS)) return;
    event.preventDefault();
    if (!command) arrow(ARROWS[event.key].map((step) => step * (event.shiftKey ? 10 : 1)), control);
    else if (!(event.repeat && ["accept", "delete", "add"].includes(command))) run(command);
  });
}
