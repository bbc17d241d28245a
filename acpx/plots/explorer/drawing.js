// The canvases. Each function draws one moment of one trial.

const ROLES = { robot: "#0072B2", object: "#56B4E9", sensor: "#D55E00", zone: "#009E73" };
const SHADE = "#e2e2e2";
const INK = "#1b1b1b";
const MOST_LANES = 16; // More units than this are rows of an image.

const short = (number, digits = 3) => (number === null ? "none" : String(Number(Number(number).toPrecision(digits))));
const finite = (rows) => rows.flatMap((row) => [...row].filter(Number.isFinite));
const largest = (rows) => finite(rows).reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;

// From blue at -1, through white, to red at 1.
function heat(share) {
  const amount = Math.min(Math.abs(share), 1) || 0;
  const full = share < 0 ? [0, 114, 178] : [213, 70, 0];
  return `rgb(${full.map((part) => Math.round(255 + (part - 255) * amount))})`;
}

function pen(canvas, height) {
  const scale = window.devicePixelRatio;
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  [canvas.width, canvas.height] = [width * scale, height * scale];
  const context = canvas.getContext("2d");
  context.scale(scale, scale);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  return [context, width];
}

function write(context, text, x, y, align, room, colour = INK) {
  while (text.length > 2 && context.measureText(text).width > room) text = `${text.slice(0, -2)}…`;
  Object.assign(context, { textAlign: align, fillStyle: colour });
  context.fillText(text, x, y);
}

function drawWorld(canvas, trial, moment) {
  const { x, y, wraps, shapes } = trial.scene;
  const span = x[1] - x[0];
  const scale = Math.min(canvas.clientWidth / span, 400 / (y[1] - y[0]));
  const height = scale * (y[1] - y[0]);
  const [context, width] = pen(canvas, height);
  context.translate((width - scale * span) / 2, 0);
  context.fillStyle = trial.occluded[moment] ? SHADE : "#f8fbfe";
  context.rect(0, 0, scale * span, height);
  context.fill();
  context.clip();
  for (const { kind, role, rows } of shapes) {
    const numbers = rows.map((row) => row[moment]);
    const strength = Math.max(0, Math.min(numbers.pop(), 1));
    const faded = role === "object" && trial.occluded[moment];
    context.strokeStyle = context.fillStyle = ROLES[role];
    context.setLineDash(faded ? [4, 3] : []);
    for (const turn of wraps ? [-span, 0, span] : [0]) {
      const at = (a, b) => [(a + turn - x[0]) * scale, (y[1] - b) * scale];
      const [a, b, c, d] = numbers;
      const path = new Path2D();
      if (kind === "rectangle") path.rect(...at(a - c / 2, b + d / 2), c * scale, d * scale);
      if (kind === "circle") path.arc(...at(a, b), Math.abs(c * scale), 0, 2 * Math.PI);
      if (kind === "segment") {
        path.moveTo(...at(a, b));
        path.lineTo(...at(c, d));
      }
      context.globalAlpha = strength * (faded ? 0.35 : role === "zone" && kind === "rectangle" ? 0.15 : 1);
      context.fill(path);
      context.globalAlpha = kind === "segment" ? 0.25 + 0.75 * strength : 1;
      context.lineWidth = kind !== "segment" ? 1.5 : role === "sensor" ? 1 + strength : 4;
      context.stroke(path);
    }
  }
}

// A column of units for each layer: [title, rows, names]. A layer's colours span its range in this trial.
function drawNetwork(canvas, layers, moment) {
  const most = Math.max(...layers.map(([, rows]) => rows.length));
  const height = Math.min(most * 24, 290) + 22;
  const [context, width] = pen(canvas, height);
  const room = width / layers.length;
  layers.forEach(([title, rows, names], column) => {
    const [left, range] = [column * room, largest(rows)];
    const folds = rows.length > 24 ? Math.ceil(Math.sqrt(rows.length / 3)) : 1;
    const gap = Math.min(24, (height - 22) / Math.ceil(rows.length / folds), (0.85 * room) / folds);
    write(context, title, left + 2, 8, "left", room, "#555");
    rows.forEach((row, unit) => {
      const [x, y] = [left + 12 + (unit % folds) * gap, 22 + (Math.floor(unit / folds) + 0.5) * gap];
      context.beginPath();
      context.arc(x, y, gap * 0.4, 0, 2 * Math.PI);
      Object.assign(context, { fillStyle: heat(row[moment] / range), strokeStyle: "#777" });
      context.fill();
      context.stroke();
      if (folds > 1) return;
      const value = Math.abs(row[moment]) < 1 && range > 0.1 ? row[moment].toFixed(2) : row[moment];
      write(context, short(value), x + 14, y, "left", 60);
      if (names) write(context, names[unit], x + 52, y, "left", room - 68, "#555");
    });
  });
}

function cursor(context, left, step, moment, height) {
  context.fillStyle = INK;
  context.fillRect(left + (moment + 0.5) * step - 0.75, 0, 1.5, height);
}

function stepAxis(context, trial, left, step, y) {
  const every = Math.ceil(34 / Math.max(step, 0.1)); // A hidden or very narrow page has no room at all.
  for (let moment = 0; moment < trial.steps; moment += step > 16 ? 1 : every) {
    write(context, String(trial.moments[moment] + 1), left + (moment + 0.5) * step, y, "center", 40, "#555");
  }
}

function image(context, rows, shown, range, [left, top, step, tall]) {
  rows.forEach((row, unit) =>
    shown.forEach((show, moment) => {
      if (!show) return;
      const [x, y] = [left + moment * step, top + unit * tall];
      context.fillStyle = heat(row[moment] / range);
      context.fillRect(x, y, step + 0.5, tall + 0.5);
      if (step < 24 || tall < 14) return;
      const ink = Math.abs(row[moment]) > 0.7 * range ? "white" : INK;
      write(context, row[moment].toFixed(Math.abs(row[moment]) < 10), x + step / 2, y + tall / 2, "center", step, ink);
    }),
  );
}

// Gives the function from a place on the canvas to a moment, as `drawTraces` does.
function drawGuesses(canvas, trial, names, moment) {
  const { sighted, guesses, fed_back: fedBack } = trial.signals;
  const tall = Math.min(20, 220 / sighted.length);
  const height = sighted.length * tall;
  const [context, width] = pen(canvas, height + 36);
  const [margin, gap, blind] = [64, 14, trial.occluded.includes(true)];
  const step = (width - margin - gap) / 2 / trial.steps;
  const fed = trial.occluded.map((hidden, each) => hidden || fedBack.some((row) => row[each]));
  const sides = [
    [blind ? "hidden readings" : "readings", sighted, blind ? trial.occluded : fed.map(() => true)],
    [fed.some((each, step) => each && step < trial.steps && !trial.occluded[step]) ? "fed back, plus any sight" : "fed back", guesses, fed],
  ];
  sides.forEach(([title, rows, shown], side) => {
    const left = margin + side * (step * trial.steps + gap);
    write(context, title, left, 7, "left", width / 2, "#555");
    context.fillStyle = "#f4f5f7";
    context.fillRect(left, 18, step * trial.steps, height);
    image(context, rows, shown.slice(0, trial.steps), largest(sighted), [left, 18, step, tall]);
    context.strokeStyle = INK;
    if (moment < trial.steps) context.strokeRect(left + moment * step, 18, step, height);
    stepAxis(context, trial, left, step, height + 29);
  });
  if (tall > 10) sighted.forEach((_, unit) => write(context, names[unit], margin - 6, 18 + (unit + 0.5) * tall, "right", 58));
  return (x) => ((x - margin) % (step * trial.steps + gap)) / step;
}

// Groups of lanes: [title, rows, names, colour, dashed rows behind them].
function drawTraces(canvas, trial, groups, moment) {
  const lanes = groups.reduce((sum, [, rows]) => sum + (rows.length > MOST_LANES ? 0 : rows.length), 0);
  const lane = lanes > 16 ? 15 : 24;
  const heights = groups.map(([, rows]) => (rows.length > MOST_LANES ? 130 : rows.length * lane) + 6);
  const height = heights.reduce((sum, each) => sum + each, 0);
  const [context, width] = pen(canvas, height + 16);
  const [left, right] = [100, 120];
  const step = (width - left - right) / trial.steps;
  const [first, last] = [trial.occluded.indexOf(true), trial.occluded.lastIndexOf(true)];
  context.fillStyle = SHADE;
  if (first >= 0) context.fillRect(left + first * step, 0, (last - first + 1) * step, height);
  let top = 0;
  groups.forEach(([title, rows, names, colour, behind], group) => {
    if (rows.length > MOST_LANES) {
      image(context, rows, Array(trial.steps).fill(true), largest(rows), [left, top, step, 130 / rows.length]);
      write(context, title, left - 6, top + 65, "right", left - 6, colour);
      write(context, `±${short(largest(rows))}`, width - right + 6, top + 65, "left", right - 6, "#555");
    } else {
      rows.forEach((row, unit) => {
        const both = behind ? [behind[unit], row] : [row];
        const values = finite(both);
        const [low, high, middle] = [Math.min(...values), Math.max(...values), top + (unit + 0.5) * lane];
        for (const line of both) {
          context.beginPath();
          for (let each = 0; each < trial.steps; each++) {
            const y = middle + lane * 0.72 * (0.5 - (line[each] - low) / (high - low || 1));
            for (const edge of step > 12 ? [0, 1] : [0.5]) context.lineTo(left + (each + edge) * step, y);
          }
          Object.assign(context, { strokeStyle: colour, lineWidth: line === row ? 1.5 : 1 });
          context.setLineDash(line === row ? [] : [3, 2]);
          context.stroke();
        }
        write(context, names[unit], left - 6, middle, "right", left - 6, colour);
        const ends = [low, high].map((end) => short(Math.abs(end) < (high - low) / 1000 ? 0 : end));
        write(context, ends.join(" to "), width - right + 6, middle, "left", right - 6, "#555");
      });
    }
    top += heights[group];
  });
  cursor(context, left, step, Math.min(moment, trial.steps - 0.5), height);
  stepAxis(context, trial, left, step, height + 9);
  return (x) => (x - left) / step;
}
