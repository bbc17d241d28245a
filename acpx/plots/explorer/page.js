// The controls. All text is set through textContent, so a name is never markup.

const $ = (id) => document.getElementById(id);
const index = await readIndex();
let replay, trial, playing;
let asked = 0; // Counts choices, so that a slow one does not overtake a later one.
const momentAt = {};

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function key(place, entries, ...words) {
  const marks = entries.map(([label, colour]) => element("span", {}, element("i", { style: `background: ${colour}` }), label));
  place.replaceChildren(...marks, ...words);
}

const run = () => index.runs[$("run").value];
const numbered = (word, rows) => rows.map((_, unit) => `${word} ${unit}`);

function listRuns() {
  const groups = new Map();
  index.runs.forEach(({ name, group, replays }, number) => {
    if (!groups.has(group)) groups.set(group, element("optgroup", { label: group }));
    groups.get(group).append(new Option(`${name} (${short(replays[0].fitness, 4)})`, number));
  });
  $("run").append(...[...groups.values()].flatMap((group) => (group.label ? [group] : [...group.children])));
}

// The lesion stays chosen, if this run has it.
function chooseRun() {
  const before = replay?.name;
  const choice = ({ name, fitness }, number) => new Option(`${name} (${short(fitness, 4)})`, number, false, name === before);
  $("twin").replaceChildren(...run().replays.map(choice));
  return choose(trial?.number);
}

async function choose(number) {
  const [turn, chosen] = [++asked, run().replays[$("twin").value]];
  const read = await readTrial(index, chosen, chosen.trials.includes(number) ? number : chosen.telling);
  if (turn !== asked) return;
  [replay, trial] = [chosen, read];
  $("moment").max = trial.moments.length - 1;
  const score = `score ${short(replay.scores[trial.number], 4)}`;
  $("caption").textContent = `Trial ${trial.number}: ${[trial.scene?.caption, score].filter(Boolean).join("; ")}`;
  $("world").hidden = !trial.scene;
  $(trial.scene ? "right" : "left").append($("traces").parentElement);
  $("feedback").hidden = !trial.signals.guesses;
  $("traces-key").textContent = replay.occluded ? "occluded steps are grey, and hidden readings dashed" : "";
  key($("world-key"), [...new Map(trial.scene?.shapes.map(({ label, role }) => [label, ROLES[role]]))]);
  drawGrid();
  draw();
}

// A twin's scores are on one scale with the intact robot's.
function drawGrid() {
  const intact = run().replays[0];
  const [rows, rowNames, columnNames, columnLabel] = replay.grid;
  const scores = [...new Set([...intact.scores, ...replay.scores])].filter((score) => score !== null).sort((a, b) => a - b);
  const [low, high] = scores.every((score) => 0 <= score && score <= 1) ? [0, 1] : [scores[0], scores.at(-1)];
  const colour = (score) => {
    const share = high > low ? (score - low) / (high - low) : 1;
    return score === null ? "#999" : `color-mix(in oklab, #CFE5F5 ${100 * share}%, #D55E00)`;
  };
  const recorded = new Set(replay.trials);
  const button = (number) => {
    const [score, before] = [replay.scores[number], intact.scores[number]];
    const changed = Math.abs(score - before) > 0.05 * (high - low);
    const made = element("button", { title: `trial ${number}: ${short(score, 4)}`, disabled: !recorded.has(number) });
    made.textContent = changed ? (score < before ? "▼" : "▲") : "";
    made.style.background = colour(score);
    made.dataset.trial = number;
    made.setAttribute("aria-pressed", number === trial.number);
    return made;
  };
  const label = (className, name) => element("span", { className }, name ?? "");
  const cells = rows.flatMap((row, place) => [
    label("row", rowNames[place]),
    ...row.map((number) => (number < 0 ? label("") : button(number))),
  ]);
  if (columnNames.length) cells.push(label("row"), ...columnNames.map((name) => label("column", name)));
  const focused = $("grid").contains(document.activeElement);
  $("grid").style.gridTemplateColumns = `max-content repeat(${rows[0].length}, minmax(12px, 40px))`;
  $("grid").replaceChildren(...cells);
  if (focused) $("grid").querySelector('[aria-pressed="true"]').focus();
  const against = replay === intact ? "" : `; intact, ${short(intact.fitness, 4)}`;
  $("outcome").textContent = `success on these trials ${short(replay.fitness, 4)}${against}`;
  const words = [
    replay === intact ? "" : "▼ ▲ worse or better than intact.",
    columnLabel && `Across: ${columnLabel}.`,
    recorded.size < replay.scores.length ? "Pale trials are not in this file." : "",
  ];
  key($("grid-key"), [...new Set([low, high])].map((score) => [`score ${short(score, 4)}`, colour(score)]), words.join(" "));
}

function draw() {
  const moment = Number($("moment").value);
  const ended = moment === trial.moments.length - 1;
  const { sensors, readings, inputs, hidden, motors, fed_back: fedBack } = trial.signals;
  const { names, units } = replay;
  const blind = trial.occluded[moment] ? ", occluded" : "";
  $("clock").textContent = ended ? "end" : `step ${trial.moments[moment] + 1} of ${trial.taken}${blind}`;
  const title = (words, name) => (trial.signals[name].length < units[name] ? `${words} (first ${trial.signals[name].length})` : words);
  if (trial.scene) drawWorld($("world"), trial, moment);
  const layers = [
    [title("sensors", "sensors"), sensors, fedBack ? null : names.sensors],
    ["+ fed back", fedBack],
    [title("→ inputs", "inputs"), !fedBack && String(inputs) === String(sensors) ? null : inputs],
    [title("→ inner units", "hidden"), hidden],
    [title("→ motors", "motors"), motors, names.motors],
  ];
  drawNetwork($("network"), layers.filter(([, rows]) => rows?.length), moment);
  if (fedBack) momentAt.guesses = drawGuesses($("guesses"), trial, names.sensors, moment);
  const groups = [
    [title("sensors", "sensors"), sensors, names.sensors, "#0072B2", readings],
    [title("inner units", "hidden"), hidden, numbered("unit", hidden), "#00795a"],
    [title("motors", "motors"), motors, names.motors, "#b34e00"],
  ];
  momentAt.traces = drawTraces($("traces"), trial, groups.filter(([, rows]) => rows.length), moment);
}

function goTo(moment) {
  $("moment").value = moment;
  draw();
}

function pause() {
  playing = clearInterval(playing);
  $("play").textContent = "Play";
}

function play() {
  pause();
  if ($("moment").value === $("moment").max) goTo(0);
  $("play").textContent = "Pause";
  playing = setInterval(() => {
    goTo(Number($("moment").value) + 1);
    if ($("moment").value === $("moment").max) pause();
  }, Math.min(500, 5000 / trial.steps));
}

$("run").onchange = chooseRun;
$("twin").onchange = () => choose(trial.number);
$("grid").onclick = ({ target }) => target.dataset.trial && choose(Number(target.dataset.trial));
$("play").onclick = () => (playing ? pause() : play());
$("moment").oninput = () => {
  pause();
  draw();
};
for (const id of ["traces", "guesses"]) {
  $(id).onpointerdown = $(id).onpointermove = ({ buttons, offsetX }) => {
    if (!buttons) return;
    pause();
    goTo(Math.floor(momentAt[id](offsetX)));
  };
}
window.onresize = () => trial && draw();

$("title").textContent = index.title;
document.title = `${index.title}: acpx explorer`;
$("note").textContent = index.note;
listRuns();
await chooseRun();
