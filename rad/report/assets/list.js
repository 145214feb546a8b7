// The list of clips. It sorts and filters, and opens the player.

const dialog = document.querySelector("dialog"), list = byId("list");
const rows = new Map(clips.map((clip) => [clip, rowFor(clip)]));
let order = clips, visible = clips;

function rowFor(clip) {
  const row = made("tr", { tabIndex: 0, onclick: () => show(clip) });
  row.onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), show(clip));
  for (const text of [clip.number, clip.id, clip.suite, clip.family]) row.append(made("td", { textContent: text, className: "text" }));
  for (const text of clip.outcomes) row.append(made("td", { textContent: text, className: text === "ok" ? "text" : "text bad" }));
  for (const value of [clip.min_ttc, clip.ego_progress, clip.reward]) row.append(made("td", { textContent: value.toFixed(2) }));
  return row;
}

function refresh() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const matches = (clip, word) => (/^\d+$/.test(word) && clip.number === Number(word)) ||
    [clip.id, clip.suite, clip.family, ...clip.outcomes].some((text) => text.toLowerCase().includes(word));
  visible = order.filter((clip) => words.every((word) => matches(clip, word)));
  visible.sort((a, b) => words.includes(String(b.number)) - words.includes(String(a.number)));
  list.tBodies[0].replaceChildren(...visible.map((clip) => rows.get(clip)));
}

function sortBy(heading) {
  const { key, side } = heading.dataset, sign = heading.ariaSort === "ascending" ? -1 : 1;
  const value = (clip) => (side ? -clip[key][side] : clip[key]);
  order = clips.toSorted((a, b) => sign * ((value(a) > value(b)) - (value(a) < value(b))));
  for (const other of heading.parentElement.children) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  refresh();
}

function show(clip) {
  if (!clip) return;
  if (!dialog.open) dialog.showModal();
  openClip(clip).then(() => slider.focus());
}

for (const heading of list.tHead.rows[0].cells) heading.onclick = () => sortBy(heading);
byId("filter").oninput = refresh;
byId("previous").onclick = () => show(visible[visible.indexOf(showing) - 1]);
byId("next").onclick = () => show(visible[visible.indexOf(showing) + 1]);
byId("close").onclick = () => dialog.close();
dialog.onclose = () => setPlaying(false);
refresh();
