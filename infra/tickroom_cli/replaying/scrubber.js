/** The controls that `tickroom replay --view` adds under the play page. */

const POLL_MS = 200;

const bar = document.createElement("footer");
bar.id = "scrubber";
bar.style.cssText = "display:flex; flex:none; gap:8px; align-items:center; padding:8px 12px";
bar.innerHTML = `
  <button name="play" class="primary" style="min-width:5.5em">Pause</button>
  <button name="back" aria-label="One step back">&lsaquo;</button>
  <button name="forward" aria-label="One step forward">&rsaquo;</button>
  <input type="range" min="0" max="0" value="0" aria-label="Position" style="flex:1; min-width:0; padding:0" />
  <output style="font-variant-numeric:tabular-nums; white-space:nowrap"></output>
  <style>#bar button { display: none }</style>`; // there is nobody to invite, and no seat to leave
document.body.append(bar);
const [play, back, forward, slider, label] = bar.children;

let playhead = { position: 0, playing: true };
let wanted = {};
let busy = false;
let dragging = false;

/** One request at a time: while it is out, only the latest wish is kept. */
async function ask(wish = {}) {
  Object.assign(wanted, wish);
  if (busy) return;
  busy = true;
  const body = JSON.stringify(wanted);
  wanted = {};
  try {
    playhead = await (await fetch("/replay/playhead", { method: "POST", body })).json();
    show();
  } catch {
    label.value = "The replay has been closed";
  }
  busy = false;
  if (Object.keys(wanted).length) void ask();
}

function show() {
  play.textContent = playhead.playing ? "Pause" : "Play";
  slider.max = playhead.last;
  if (!dragging && !("position" in wanted)) slider.value = playhead.position;
  label.value = `Tick ${playhead.tick} of ${playhead.lastTick}`;
}

play.onclick = () => ask({ playing: !playhead.playing });
back.onclick = () => ask({ position: playhead.position - 1, playing: false });
forward.onclick = () => ask({ position: playhead.position + 1, playing: false });
slider.oninput = () => ask({ position: slider.valueAsNumber, playing: false });
slider.onpointerdown = () => (dragging = true);
slider.onpointerup = slider.onpointercancel = () => (dragging = false);
bar.onkeydown = (event) => event.stopPropagation(); // or the viewer would take the arrow keys too
setInterval(ask, POLL_MS);
void ask();
