const MARGIN = { left: 36, right: 116, top: 8, bottom: 42 };
const isStore = spill => spill?.startsWith("to");
const isLoad = spill => spill?.startsWith("from");

/** The registers along a function, from instruction `first` to before `end`. */
class Chart {
  constructor(canvas, { onSelect, onHover }) {
    this.canvas = canvas;
    canvas.onpointerdown = event => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = [event.offsetX, event.offsetX];
    };
    canvas.onpointermove = event => {
      onHover(this.instructionAt(event.offsetX));
      if (!this.drag) return;
      this.drag[1] = event.offsetX;
      this.draw();
    };
    canvas.onpointerup = () => {
      const [from, to] = this.drag?.sort((a, b) => a - b) ?? [];
      this.drag = null;
      if (to - from > 4) this.zoom(this.instructionAt(from), this.instructionAt(to) + 1);
      else if (from !== undefined) onSelect(this.instructionAt(from));
    };
    canvas.onpointercancel = () => (this.drag = null);
    canvas.onpointerleave = () => onHover(this.selected);
    new ResizeObserver(() => this.draw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
  }

  show(code) {
    const tallest = code.vgprs.reduce((most, live, at) => Math.max(most, live + code.spilledVgprs[at], code.sgprs[at]), 0);
    const needed = Math.max(tallest, code.kernel?.vgprs ?? 0);
    const nextStep = code.steps.find(step => step.vgprs >= needed)?.vgprs ?? needed;
    Object.assign(this, { code, ceiling: nextStep * 1.06, first: 0, end: code.text.length });
  }

  zoom(first, end) {
    Object.assign(this, { first, end });
    this.draw();
  }

  /** Keeps the scale, and moves the view if the instruction is outside it. */
  select(selected, related) {
    Object.assign(this, { selected, related });
    const span = this.end - this.first, isInView = selected >= this.first && selected < this.end;
    const first = isInView ? this.first : Math.max(0, Math.min(selected - (span >> 1), this.code.text.length - span));
    this.zoom(first, first + span);
  }

  get width() { return Math.max(1, this.canvas.clientWidth - MARGIN.left - MARGIN.right); }
  get floor() { return this.canvas.clientHeight - MARGIN.bottom; }
  x(at) { return MARGIN.left + (at - this.first) / (this.end - this.first) * this.width; }
  y(registers) { return this.floor - registers / this.ceiling * (this.floor - MARGIN.top); }

  instructionAt(x) {
    const at = this.first + Math.floor((x - MARGIN.left) / this.width * (this.end - this.first));
    return Math.max(this.first, Math.min(this.end - 1, at));
  }

  draw() {
    if (!this.code) return;
    const { canvas } = this, style = getComputedStyle(canvas), pen = canvas.getContext("2d");
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
    const use = colour => (pen.fillStyle = pen.strokeStyle = style.getPropertyValue(`--${colour}`));
    this.drawCode(pen, use);
    this.drawSteps(pen, use);
    this.drawAxes(pen, use);
    use("ink");
    if (this.selected >= this.first && this.selected < this.end) {
      pen.fillRect(this.x(this.selected + 0.5) - 0.5, MARGIN.top, 1, this.floor - MARGIN.top);
    }
    use("loop");
    if (this.drag) pen.fillRect(this.drag[0], 0, this.drag[1] - this.drag[0], this.floor);
  }

  /** A column is a pixel or an instruction, whichever is wider. It shows the most of all that falls in it. */
  drawCode(pen, use) {
    const { code, first, end, floor } = this, count = Math.min(end - first, Math.floor(this.width));
    const edge = index => first + Math.floor(index * (end - first) / count);
    const scalars = new Path2D();
    for (let index = 0; index < count; index++) {
      const [from, to] = [edge(index), edge(index + 1)];
      const left = Math.round(MARGIN.left + index * this.width / count);
      const right = Math.round(MARGIN.left + (index + 1) * this.width / count);
      const most = value => {
        let result = 0;
        for (let at = from; at < to; at++) result = Math.max(result, value(at) ?? 0);
        return result;
      };
      const fill = (colour, top, bottom) => {
        use(colour);
        pen.fillRect(left, top, right - left, bottom - top);
      };
      fill("scratch", this.y(most(at => code.vgprs[at] + code.spilledVgprs[at])), floor);
      fill("vgprs", this.y(most(at => code.vgprs[at])), floor);
      for (let depth = Math.min(8, most(at => code.loopDepth[at])); depth > 0; depth--) fill("loop", MARGIN.top, floor);
      if (most(at => this.related.has(at))) fill("ink", floor - 4, floor);
      if (most(at => isStore(code.spill[at]))) fill("store", floor + 3, floor + 11);
      if (most(at => isLoad(code.spill[at]))) fill("load", floor + 13, floor + 21);
      const level = this.y(most(at => code.sgprs[at]));
      scalars.lineTo(left, level);
      scalars.lineTo(right, level);
    }
    use("sgprs");
    pen.stroke(scalars);
  }

  drawSteps(pen, use) {
    const right = MARGIN.left + this.width, labelled = [];
    const level = (registers, label, dashes) => {
      const y = Math.round(this.y(registers)) + 0.5;
      pen.setLineDash(dashes);
      pen.stroke(new Path2D(`M${MARGIN.left} ${y}H${right}`));
      if (label && labelled.every(other => Math.abs(other - y) >= 11)) {
        pen.fillText(label, right + 6, y);
        labelled.push(y);
      }
    };
    use("faint");
    for (const { waves, vgprs } of this.code.steps.filter(step => step.vgprs <= this.ceiling).reverse()) {
      level(vgprs, `≤ ${vgprs}: ${waves} ${waves === 1 ? "wave" : "waves"}`, [4, 4]);
    }
    if (this.code.kernel) {
      use("ink");
      level(this.code.kernel.vgprs, null, []);
      const label = `${this.code.kernel.vgprs} VGPRs assigned`, y = this.y(this.code.kernel.vgprs);
      use("paper");
      pen.fillRect(MARGIN.left + 4, y - 7, pen.measureText(label).width + 8, 14);
      use("ink");
      pen.fillText(label, MARGIN.left + 8, y);
    }
  }

  drawAxes(pen, use) {
    const ticks = (from, to, most) => {
      const scale = 10 ** Math.max(0, Math.floor(Math.log10((to - from) / most)));
      const step = [1, 2, 5, 10].map(factor => factor * scale).find(step => (to - from) / step <= most);
      const first = Math.ceil(from / step);
      return Array.from({ length: Math.ceil(to / step) - first }, (_, index) => (first + index) * step);
    };
    use("faint");
    pen.fillText("spills and reloads", MARGIN.left + this.width + 6, this.floor + 12);
    pen.fillText("instruction", MARGIN.left + this.width + 24, this.floor + 32);
    pen.textAlign = "right";
    for (const tick of ticks(0, this.ceiling, 8)) pen.fillText(tick, MARGIN.left - 6, this.y(tick));
    pen.textAlign = "center";
    for (const tick of ticks(this.first, this.end, Math.ceil(this.width / 80))) {
      pen.fillText(tick, this.x(tick + 0.5), this.floor + 32);
    }
  }
}
