// The image and its points. The image is only transformed, and the points have a canvas of their own,
// so a drag costs the same whatever the image's size.

const REACH = 12; // screen pixels within which a point can be grabbed
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const COLOURS = Object.fromEntries(["free", "pinned", "suggested", "bad"].map((name) => [name, colour(name)]));

export class Stage {
  scale = 1;
  origin = [0, 0];
  #box = null;

  /** `scene` gives what to draw; `on` has the handlers grab, drag, drop, click and box. */
  constructor(photo, canvas, scene, on) {
    Object.assign(this, { photo, canvas, scene, on });
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => event.button === 0 && this.#press(event));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), [event.offsetX, event.offsetY]);
    });
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  get middle() {
    return this.size.map((side) => side / 2);
  }

  /** The part of the image in sight, as [x, y, width, height]. */
  get visibleBox() {
    const limits = [this.photo.naturalWidth, this.photo.naturalHeight];
    const low = this.toImage([0, 0]).map((value) => Math.max(value, 0));
    return [...low, ...this.toImage(this.size).map((value, axis) => Math.min(value, limits[axis]) - low[axis])];
  }

  // (0, 0) is the centre of the top-left pixel.
  toScreen = (point) => point.map((value, axis) => (value + 0.5) * this.scale + this.origin[axis]);
  toImage = (point) => point.map((value, axis) => (value - this.origin[axis]) / this.scale - 0.5);

  /** Fill the view with these points, or with the whole image. */
  frame(points = []) {
    const whole = points.length < 3;
    if (whole) points = [[0, 0], [this.photo.naturalWidth, this.photo.naturalHeight]];
    const [low, high] = [Math.min, Math.max].map((end) => [0, 1].map((axis) => end(...points.map((p) => p[axis]))));
    const scales = this.size.map((side, axis) => side / Math.max(high[axis] - low[axis], 16));
    this.scale = Math.min(...scales) * (whole ? 0.96 : 0.74);
    this.centre(low.map((value, axis) => (value + high[axis]) / 2));
  }

  centre(point) {
    const now = this.toScreen(point);
    this.pan(this.middle.map((value, axis) => value - now[axis]));
  }

  reveal(point) {
    if (this.toScreen(point).some((value, axis) => value < 30 || value > this.size[axis] - 30)) this.centre(point);
  }

  zoom(factor, about = this.middle) {
    const fixed = this.toImage(about);
    this.scale = Math.min(Math.max(this.scale * factor, 0.01), 80);
    this.pan(this.toScreen(fixed).map((value, axis) => about[axis] - value));
  }

  pan(step) {
    this.origin = this.origin.map((value, axis) => value + step[axis]);
    this.photo.style.transform = `matrix(${this.scale}, 0, 0, ${this.scale}, ${this.origin})`;
    this.draw();
  }

  draw() {
    const { shapes, current, landmark, suspects, label, aiming } = this.scene();
    const [width, height] = this.size.map((side) => Math.round(side * devicePixelRatio));
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
    const pen = this.canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    const ring = (at, axes, angle, style, line) => {
      Object.assign(pen, { strokeStyle: style, fillStyle: style, lineWidth: line });
      pen.beginPath();
      pen.ellipse(...at, ...axes, angle, 0, 2 * Math.PI);
      pen.stroke();
    };
    for (const shape of shapes) {
      shape.points.forEach((point, index) => {
        if (!point || shape.missing.includes(index)) return;
        const [at, pinned, own] = [this.toScreen(point), shape.pinned.includes(index), shape === current];
        const kind = own && suspects.includes(index) ? "bad" : pinned ? "pinned" : index === shape.suggestion ? "suggested" : "free";
        if (shape.ellipses && !pinned) {
          const [long, short, angle] = shape.ellipses[index];
          pen.globalAlpha = own ? 0.7 : 0.3;
          ring(at, [long * this.scale, short * this.scale], angle, COLOURS[kind], kind === "free" ? 1 : 2);
        }
        pen.globalAlpha = own ? 1 : 0.5;
        ring(at, [3, 3], 0, "#000a", 2);
        pen.fillStyle = COLOURS[kind];
        pen.fill();
        if (own && index === landmark) {
          ring(at, [9, 9], 0, "#fff", 1.5);
          Object.assign(pen, { font: "600 13px system-ui, sans-serif", strokeStyle: "#000c", lineWidth: 3 });
          pen.strokeText(label, at[0] + 13, at[1] - 10);
          pen.fillText(label, at[0] + 13, at[1] - 10);
        }
      });
    }
    pen.globalAlpha = 1;
    if (aiming) ring(this.middle, [5, 5], 0, "#fff", 1);
    pen.strokeStyle = COLOURS.suggested;
    if (this.#box) pen.strokeRect(...this.#box);
  }

  #nearest(at) {
    let [best, least] = [null, REACH];
    for (const shape of this.scene().shapes) {
      shape.points.forEach((point, landmark) => {
        if (!point || shape.missing.includes(landmark)) return;
        const offset = this.toScreen(point).map((value, axis) => value - at[axis]);
        if (Math.hypot(...offset) < least) [best, least] = [{ shape, landmark, offset }, Math.hypot(...offset)];
      });
    }
    return best;
  }

  #press(down) {
    const start = [down.offsetX, down.offsetY];
    const grabbed = down.shiftKey || this.scene().aiming ? null : this.#nearest(start);
    const gesture = new AbortController();
    let [last, moved] = [start, false];
    const held = () => this.toImage(last.map((value, axis) => value + grabbed.offset[axis]));
    const listen = (type, handle) => this.canvas.addEventListener(type, handle, { signal: gesture.signal });
    this.canvas.setPointerCapture(down.pointerId);
    if (grabbed) this.on.grab(grabbed.shape, grabbed.landmark);
    listen("pointermove", (event) => {
      const [before, at] = [last, [event.offsetX, event.offsetY]];
      if (!moved && Math.hypot(at[0] - start[0], at[1] - start[1]) < (grabbed ? 1 : 4)) return;
      [last, moved] = [at, true];
      if (grabbed) return this.on.drag(held());
      if (!down.shiftKey) return this.pan(at.map((value, axis) => value - before[axis]));
      this.#box = [...at.map((value, axis) => Math.min(value, start[axis])), ...at.map((value, axis) => Math.abs(value - start[axis]))];
      this.draw();
    });
    listen("lostpointercapture", () => {
      gesture.abort();
      const box = this.#box;
      this.#box = null;
      if (box) this.on.box([...this.toImage(box.slice(0, 2)), box[2] / this.scale, box[3] / this.scale]);
      else if (grabbed && moved) this.on.drop(held());
      else if (!grabbed && !moved) this.on.click(this.toImage(start));
    });
  }
}
