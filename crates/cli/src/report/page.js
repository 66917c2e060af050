const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

/** The function on show, its selected instruction, and the instructions that share a line with that one. */
let code, selected, related;

const chart = new Chart(byId("chart"), { onSelect: at => select(at), onHover: showStatus });

/** A row is an instruction's index or a label. */
const assembly = new List(byId("assembly").lastChild, describeInstruction, row => Number.isInteger(row) && select(row));
let assemblyRows;

function describeInstruction(at) {
  if (!Number.isInteger(at)) return { text: `${at}:`, classes: { heading: true } };
  const spill = code.spill[at];
  const classes = { linked: true, "in-loop": code.loopDepth[at], store: isStore(spill), load: isLoad(spill) };
  Object.assign(classes, { related: related.has(at), selected: at === selected });
  return { gutters: [code.vgprs[at]], text: code.text[at], classes };
}

/** The lines of the inputs or of the source files, each with the instructions that came from it. */
class Documents {
  constructor(kind) {
    this.kind = kind;
    this.list = new List(byId(kind).lastChild, row => this.describe(row), row => this.step(row));
    this.rows = [];
    this.rowByPlace = new Map();
    data[kind].forEach(({ name, lines }, index) => lines.forEach(([number, text], at) => {
      if (at === 0) this.rows.push({ heading: text === null ? `${name} (not found)` : name });
      else if (lines[at - 1][0] + 1 < number) this.rows.push({ heading: "⋯" });
      const row = { number, text: text ?? "", index: this.rows.length };
      this.rows.push(row);
      this.rowByPlace.set(`${index},${number}`, row);
    }));
    this.list.setRows(this.rows);
    byId(kind).hidden = this.rows.length === 0;
  }

  rowOf(at) { return this.rowByPlace.get(String(code[this.kind][at])); }

  link() {
    this.rows.forEach(row => (row.instructions = []));
    code.text.forEach((_, at) => this.rowOf(at)?.instructions.push(at));
  }

  describe(row) {
    if (row.heading !== undefined) return { text: row.heading, classes: { heading: true } };
    const classes = { linked: row.instructions.length, selected: row === this.rowOf(selected) };
    return { gutters: [row.number, row.instructions.length || ""], text: row.text, classes };
  }

  /** Each click on a line goes on to its next instruction. */
  step(row) {
    const next = row === this.rowOf(selected) ? row.instructions.find(at => at > selected) : undefined;
    if (row.instructions.length > 0) select(next ?? row.instructions[0], row);
  }
}

const documents = [new Documents("source"), new Documents("input")];

function select(at, line = documents.map(each => each.rowOf(at)).find(Boolean)) {
  selected = at;
  related = new Set(line?.instructions);
  chart.select(selected, related);
  assembly.reveal(assemblyRows[at]);
  assembly.draw();
  for (const each of documents) {
    if (each.rowOf(at)) each.list.reveal(each.rowOf(at).index);
    each.list.draw();
  }
  showStatus(at);
}

function showStatus(at) {
  const place = kind => code[kind][at] && `${data[kind][code[kind][at][0]].name}:${code[kind][at][1]}`;
  byId("status").textContent = [
    `Instruction ${at}: ${code.vgprs[at]} VGPRs and ${code.sgprs[at]} SGPRs live`,
    code.spilledVgprs[at] && `${code.spilledVgprs[at]} in scratch`,
    code.spilledSgprs[at] && `${code.spilledSgprs[at]} SGPRs in lanes`,
    code.loopDepth[at] && `loop depth ${code.loopDepth[at]}`,
    place("source") || place("input"),
  ].filter(Boolean).join(" · ");
}

const load = at => code.vgprs[at] + code.spilledVgprs[at];
const peak = () => code.vgprs.reduce((best, _, at) => (load(at) > load(best) ? at : best), 0);

/** For each button, the instructions that it goes to. */
const STOPS = {
  loop: at => code.loopDepth[at] > (code.loopDepth[at - 1] ?? 0),
  spill: at => code.spill[at],
};

function next(isStop) {
  const stops = [...code.text.keys()].filter(isStop);
  return stops.find(at => at > selected) ?? stops[0];
}

function show(index) {
  code = data.functions[index];
  document.title = `${code.name} on ${data.processor}`;
  const note = ["what follows", "is from before spilling, and before loads were moved up"];
  const summary = code.kernel ? [...code.kernel.rows, note, ...code.causes] : [["function", "counts with its callers"]];
  byId("summary").replaceChildren(...summary.flatMap(([label, text]) => [textElement("dt", label), textElement("dd", text)]));
  const rows = [];
  assemblyRows = code.label.map((label, at) => rows.push(...(label ? [label, at] : [at])) - 1);
  assembly.setRows(rows);
  documents.forEach(each => each.link());
  chart.show(code);
  Object.entries(STOPS).forEach(([id, isStop]) => (byId(id).disabled = next(isStop) === undefined));
  select(peak());
}

byId("processor").textContent = `on ${data.processor}`;
data.functions.forEach(each => byId("function").add(new Option(each.name)));
if (data.functions.length === 0) {
  document.body.replaceChildren("The module has no code.");
} else {
  byId("function").onchange = event => show(event.target.selectedIndex);
  byId("peak").onclick = () => select(peak());
  byId("whole").onclick = () => chart.zoom(0, code.text.length);
  Object.entries(STOPS).forEach(([id, isStop]) => (byId(id).onclick = () => select(next(isStop))));
  document.onkeydown = event => {
    const at = selected + { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (event.target === byId("function") || event.altKey || event.metaKey || !(at in code.text)) return;
    event.preventDefault();
    select(at);
  };
  byId("function").selectedIndex = Math.max(0, data.functions.findIndex(each => each.kernel));
  show(byId("function").selectedIndex);
}
