// Reading what recording.py wrote.

const stored = JSON.parse(document.getElementById("data").textContent);
const NUMBERS = { rectangle: 4, circle: 3, segment: 4 };

async function inflated(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// The inverse of `packed`.
async function unpacked(number) {
  const marked = await inflated(stored.arrays[number]);
  const bytes = marked.slice(1);
  if (String.fromCharCode(marked[0]) === "=") return new Float32Array(bytes.buffer);
  const count = bytes.length / 4;
  const bits = new Uint32Array(count);
  for (let i = 0, sum = 0; i < count; i++) {
    sum += bytes[i] | (bytes[count + i] << 8) | (bytes[2 * count + i] << 16) | (bytes[3 * count + i] << 24);
    bits[i] = sum >>>= 0;
  }
  return new Float32Array(bits.buffer);
}

async function readIndex() {
  return JSON.parse(new TextDecoder().decode(await inflated(stored.index)));
}

// One trial of a replay. Each signal is a row of values over the moments for each of its units.
async function readTrial(index, replay, number) {
  const place = replay.trials.indexOf(number);
  const width = replay.moments[0].length;
  const taken = replay.taken[place];
  const all = replay.moments[Math.min(place, replay.moments.length - 1)];
  const moments = all.slice(0, all.indexOf(taken) + 1);
  const rows = (array, first, count) =>
    Array.from({ length: count }, (_, row) => array.subarray((first + row) * width).subarray(0, moments.length));
  const signals = {};
  for (const [name, { units, array }] of Object.entries(replay.signals)) {
    signals[name] = rows(await unpacked(array), place * units, units);
  }
  const [first, last] = replay.occluded ?? [Infinity, 0];
  const occluded = moments.map((step) => first <= step && step <= last && step < taken);
  const trial = { number, moments, taken, signals, occluded, steps: Math.max(moments.length - 1, 1) };
  if (replay.scenes) {
    const layoutOf = (each) => index.layouts[replay.scenes.layouts[each]];
    const array = await unpacked(replay.scenes.array);
    let next = 0;
    for (let each = 0; each < place; each++) for (const [kind] of layoutOf(each)[3]) next += NUMBERS[kind] + 1;
    const [x, y, wraps, kinds] = layoutOf(place);
    const shapes = kinds.map(([kind, role, label]) => {
      const own = rows(array, next, NUMBERS[kind] + 1);
      next += own.length;
      return { kind, role, label, rows: own };
    });
    trial.scene = { x, y, wraps, shapes, caption: replay.scenes.captions[place] };
  }
  return trial;
}
