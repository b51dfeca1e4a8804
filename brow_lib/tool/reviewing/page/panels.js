// The header, the list of recordings, and the inspector, which describes the selected event.

import { countSample } from "./checking.js";
import { neutralAndApex } from "./gallery.js";
import { $, element, formatTime, joinedSpans, secondsIn, setText } from "./helpers.js";
import { codings, isSaving, isUnchecked } from "./marks.js";
import { listEvents, openFace, selected } from "./navigation.js";
import { enqueue, whenIdle } from "./queue.js";
import { actionLabel, faceLabel, listedAction, onUpdate, passageInHand, showError, state, update } from "./state.js";

const faceButtons = new Map(); // by face id, its button in the list of recordings
let listedFaces = null;
let shownStillsKey = "";

export function setUpPanels() {
  const { name, coder, colours } = state.study;
  for (const [phase, colour] of Object.entries(colours)) document.body.style.setProperty(`--${phase}`, colour);
  setText($("#study"), name);
  Object.assign($("#coder"), { hidden: !coder, textContent: `Coding as ${coder}` });
  $("#search").oninput = searchList;
  for (const [name, read] of Object.entries({ filter: String, scope: String, speed: Number })) {
    $(`#${name}`).onchange = ({ target }) => {
      const setting = name === "filter" && state.view === "gallery" ? "galleryAction" : name;
      const changes = { [setting]: read(target.value), ...(name !== "speed" && { selected: null }) };
      enqueue(() => update(changes));
      target.blur(); // a focused menu would take the key presses
    };
  }
}

function listFaces() {
  listedFaces = state.study.faces;
  faceButtons.clear();
  for (const face of listedFaces) {
    const button = element("button", {}, element("span", {}, faceLabel(face)), element("small"));
    Object.assign(button, { disabled: Boolean(face.failure), title: face.failure });
    button.onclick = () => {
      document.body.classList.remove("list-open");
      enqueue(() => openFace(face.id));
    };
    faceButtons.set(face.id, button);
  }
  $("#recordings").replaceChildren(...faceButtons.values());
  searchList();
}

function searchList() {
  const typed = $("#search").value.toLowerCase();
  for (const button of faceButtons.values())
    button.hidden = !button.firstChild.textContent.toLowerCase().includes(typed);
}

/** Neither a little time nor nearly all is rounded away. */
const percent = (share) =>
  `${share > 0.9995 ? 100 : share > 0 ? Math.min(Math.max(Math.round(100 * share), 1), 99) : 0}%`;

function checkedShare(coding) {
  return secondsIn(joinedSpans(coding.checked.map(([, ...span]) => span))) / secondsIn([coding.span]);
}

function drawHeader() {
  const { face, alert, isStopped, isRefreshing, tablesTrouble } = state;
  $("#alert").hidden = !alert;
  setText($("#alert span"), alert);
  setText($("#hint"), state.hint);
  const title = face && !state.isOverview ? faceLabel(face) : state.study.name;
  document.title = `${title} · Review`;
  setText($("#title"), title);
  if (!face) return;

  const marks = listEvents().map(({ mark }) => mark);
  const checked = marks.length - marks.filter(isUnchecked).length;
  Object.assign($("#checked progress"), { max: marks.length || 1, value: checked, hidden: Boolean(state.study.coder) });
  const share = state.study.coder ? `${marks.length} marked` : `${checked} of ${marks.length} checked`;
  setText($("#checked span"), listedAction() ? `${listedAction()}: ${share}` : share);
  const ofTime = secondsIn(face.coding.checkedFor(state.filter)) / secondsIn([face.coding.span]);
  setText($("#checked-time"), `${percent(ofTime)} of this recording`);
  setText($("#check-for"), state.filter || "all actions");

  const tables = tablesTrouble
    ? "Saved, but see the tables' note"
    : isRefreshing
      ? "Saved; updating tables"
      : "All saved";
  setText($("#saved"), isStopped ? "Stopped" : isSaving() ? "Saving…" : tables);
  Object.assign($("#saved"), { className: isStopped || tablesTrouble ? "failed" : "", title: tablesTrouble });
}

let countedFor = "";

function drawSample() {
  const { sample, passage, filter } = state;
  if (sample && filter !== countedFor) whenIdle().then(countSample).catch(showError);
  countedFor = filter;
  $("#sample").hidden = !sample || (!passage && Boolean(sample.next));
  if (!sample) return;
  const [done, all] = [sample.secondsDone, sample.seconds].map((seconds) => formatTime(seconds, 0));
  setText($("#sample"), `${sample.passagesDone} of ${sample.passages} passages done, ${done} of ${all}`);
}

function drawList() {
  if (listedFaces !== state.study.faces) listFaces();
  let remaining = 0;
  for (const { id, failure, isExcluded } of state.study.faces) {
    const [coding, counts, button] = [codings.get(id), state.counts[id], faceButtons.get(id)];
    const unchecked = coding?.unchecked ?? counts?.unchecked;
    const total = coding?.marks.length ?? Object.values(counts?.actions ?? {}).reduce((sum, count) => sum + count, 0);
    const share = coding ? checkedShare(coding) : (counts?.checkedShare ?? 0);
    const status = [state.study.coder ? total : unchecked, share > 0 && `✓ ${percent(share)}`]
      .filter(Boolean)
      .join(" · ");
    setText(button.lastChild, isExcluded ? "excluded" : failure ? "failed" : status);
    const isOpen = id === state.face?.id;
    if (button.ariaCurrent !== String(isOpen)) {
      button.ariaCurrent = isOpen;
      if (isOpen) button.scrollIntoView({ block: "nearest" });
    }
    remaining += unchecked ?? 0;
  }
  setText(
    $("#study-left"),
    state.study.coder ? "Your marks alone" : `${remaining} event${remaining === 1 ? "" : "s"} to check`,
  );
}

function factsOf(mark, measures) {
  const side = { left: "left side", right: "right side" }[mark.side] ?? "both sides";
  const times = `${formatTime(mark.start)}–${formatTime(mark.end)} (${(mark.end - mark.start).toFixed(2)} s), ${side}`;
  const score = measures?.score != null && `score ${measures.score.toFixed(2)}`;
  const measured = measures?.intensity != null && `intensity ${gradeOf(measures.intensity)}`;
  const intensity = mark.intensity ? `your letter ${"ABCDE"[mark.intensity - 1]}` : measured;
  return [times, [intensity, score].filter(Boolean).join(" · ")].join("\n");
}

/** FACS's letter, with the number that it stands for. */
function gradeOf(intensity) {
  return `${"ABCDE"[Math.min(Math.max(Math.round(intensity), 1), 5) - 1]} (${intensity.toFixed(1)})`;
}

function instructions({ marks, unchecked }) {
  const marking = "Pause where an action starts and press E. Then press O where it ends.";
  const events =
    state.study.coder || !marks.length || !unchecked ? marking : "Press N for the next unchecked event, or click one.";
  const time = passageInHand() ? "this random passage" : "some time";
  const checking = `Watch ${time}, mark ${state.filter ? `every ${state.filter}` : "all actions"} in it, and press K.`;
  return `${events}\n${checking} Only such time counts for agreement.`;
}

function drawInspector() {
  const [{ coding }, mark] = [state.face, selected()];
  setText($("#event-name"), mark ? actionLabel(mark.action) : "No event selected");
  setText($("#event-origin"), !mark ? "" : isUnchecked(mark) ? "unchecked" : mark.origin);
  $("#event-origin").className = `chip ${mark?.origin ?? ""}`;
  setText($("#event-facts"), mark ? factsOf(mark, coding.measuresOf(mark)) : instructions(coding));
  const stillsKey = mark ? `${coding.id} ${coding.apexOf(mark).toFixed(2)}` : "";
  if (stillsKey !== shownStillsKey) $("#event-stills").replaceChildren(...(mark ? neutralAndApex(coding, mark) : []));
  shownStillsKey = stillsKey;
}

function listActions() {
  const codes = ["", ...state.study.actions.map(({ code }) => code)];
  if (String(codes) === String([...$("#filter").options].map(({ value }) => value))) return;
  $("#filter").replaceChildren(...codes.map((code) => new Option(code ? actionLabel(code) : "All actions", code)));
}

onUpdate(() => {
  document.body.dataset.view = state.isOverview ? "overview" : state.view;
  listActions();
  $("#filter").value = listedAction();
  $("#scope").value = state.scope;
  $("#filter").options[0].disabled = state.view === "gallery";
  drawHeader();
  drawSample();
  drawList();
  if (!state.face) return;
  drawInspector();
  setText($("#note"), state.face.note);
});
