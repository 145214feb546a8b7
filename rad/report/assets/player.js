// The player: a panel for each policy, all on one time slider.

const byId = (id) => document.getElementById(id);
const made = (tag, properties) => Object.assign(document.createElement(tag), properties);
const slider = byId("time");
let showing, drawing, bev, timer;

async function openClip(clip) {
  showing = clip;
  setPlaying(false);
  const parts = await Promise.all([clip.drawing, clip.bev].map((text) => text && unpack(text)));
  if (showing !== clip) return;
  [drawing, bev] = parts;
  byId("clip-title").textContent = `Clip ${clip.number} · ${clip.family}`;
  byId("clip-facts").textContent = `${clip.id} · ${clip.suite}`;
  byId("missing").hidden = Boolean(bev);
  byId("missing").textContent = `To stay small, this report leaves out the ${drawing ? "BEV" : "replay"} of this clip. Run rad replay with its id to see it.`;
  byId("stage").hidden = !drawing;
  if (!drawing) return;
  slider.max = Math.max(...drawing.takes.map((take) => take.speed.length - 1));
  const failures = drawing.takes.map((take) => take.failed_at).filter(Boolean);
  slider.value = Math.max((failures.at(-1) ?? 0) - 20, 0);
  byId("takes").replaceChildren(...drawing.takes.map(panelFor));
  byId("marks").replaceChildren(...drawing.takes.filter((take) => take.failed_at).map(markFor));
  paint();
}

function panelFor(take, index) {
  const panel = byId("take").content.firstElementChild.cloneNode(true);
  panel.querySelector(".label").textContent = take.label;
  panel.querySelector(".label").style.borderColor = colourOf(index);
  panel.querySelector(".verdict").textContent = take.verdict;
  panel.querySelector(".verdict").classList.toggle("bad", Boolean(take.failed_at));
  panel.querySelector(".maps").hidden = !bev;
  panel.querySelector(".view").textContent = bev ? `${bev.views[index].title}, as the planner saw it` : "";
  return panel;
}

function markFor(take) {
  const mark = made("button", { title: `${take.label}: ${take.verdict}`, onclick: () => goTo(take.failed_at) });
  mark.style.left = `${(100 * take.failed_at) / slider.max}%`;
  return mark;
}

const colourOf = (index) => look.takes.at(index - drawing.takes.length);

function paint() {
  const now = slider.valueAsNumber, stepOf = (take) => Math.min(now, take.speed.length - 1);
  byId("clock").value = `${(now / 10).toFixed(1)} s`;
  drawing.takes.forEach((take, index) => {
    const part = (name) => byId("takes").children[index].querySelector(name);
    const decision = take.decided_at.findLastIndex((step) => step <= stepOf(take));
    paintScene(part(".scene"), drawing, take, stepOf(take));
    part(".caption").textContent = `at ${(take.decided_at[decision] / 10).toFixed(1)} s: ${take.captions[decision]}`;
    if (!bev) return;
    const { observed, corners } = bev.views[index];
    const outline = corners.subarray(8 * decision, 8 * decision + 8);
    paintMap(part(".reference"), bev.references, bev.steps.indexOf(take.decided_at[decision]), outline);
    paintMap(part(".observed"), observed, decision);
  });
  for (const name of ["speed", "ttc"]) {
    const curves = drawing.takes.map((take, index) => ({ values: take[name], colour: colourOf(index), failedAt: take.failed_at }));
    if (name === "speed") curves.unshift({ values: drawing.logged_speed, colour: look.log, dashed: true });
    const top = name === "ttc" ? look.ttc_limit : 2 * Math.ceil(Math.max(1, ...curves.flatMap(({ values }) => [...values])) / 2);
    paintChart(byId(name), curves, top, drawing.angle.length - 1, now);
    byId(`${name}-now`).textContent = drawing.takes.map((take) => `${take.label} ${take[name][stepOf(take)].toFixed(1)}`).join(" · ");
  }
}

function goTo(step) {
  slider.value = step;
  paint();
}

function setPlaying(playing) {
  clearInterval(timer);
  timer = playing && setInterval(() => (slider.value === slider.max ? setPlaying(false) : goTo(slider.valueAsNumber + 1)), 100);
  if (playing && slider.value === slider.max) goTo(0);
  byId("play").textContent = playing ? "Pause" : "Play";
}

slider.oninput = () => (setPlaying(false), paint());
byId("play").onclick = () => setPlaying(!timer);
addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move || event.target === slider || !byId("stage").offsetWidth) return;
  setPlaying(false);
  goTo(slider.valueAsNumber + move);
});
addEventListener("resize", () => drawing && byId("stage").offsetWidth && paint());
