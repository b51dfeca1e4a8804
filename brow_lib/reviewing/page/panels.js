// The header, the list of recordings, and the facts of the event in hand.

import { codings, isSaving } from "./coding.js";
import { $, element, setText } from "./dom.js";
import { openFace, report } from "./faces.js";
import { isRejected, isUnchecked } from "./marks.js";
import { selected, sequence } from "./selection.js";
import { actionLabel, faceLabel, onUpdate, state, update } from "./state.js";
import { restAndApex } from "./stills.js";
import { clock } from "./time.js";

const listed = new Map(); // by face, its button
let stillsOf = "";

export function setUpPanels() {
  const { name, coder, faces, actions, colours } = state.study;
  for (const [phase, colour] of Object.entries(colours)) document.body.style.setProperty(`--${phase}`, colour);
  setText($("#study"), name);
  Object.assign($("#coder"), { hidden: !coder, textContent: `Coding as ${coder}` });
  for (const face of faces) {
    const button = element("button", {}, element("span", {}, faceLabel(face)), element("small"));
    Object.assign(button, { disabled: Boolean(face.failure), title: face.failure });
    button.onclick = () => {
      document.body.classList.remove("list-open");
      openFace(face.id).catch(report);
    };
    listed.set(face.id, button);
  }
  $("#recordings").append(...listed.values());
  $("#filter").append(new Option("All actions", ""), ...actions.map(({ code }) => new Option(actionLabel(code), code)));

  $("#search").oninput = ({ target }) => {
    const typed = target.value.toLowerCase();
    for (const button of listed.values()) button.hidden = !button.firstChild.textContent.toLowerCase().includes(typed);
  };
  for (const [name, read] of Object.entries({ filter: String, scope: String, speed: Number })) {
    $(`#${name}`).onchange = ({ target }) => {
      update({ [name]: read(target.value), ...(name !== "speed" && { selected: null }) });
      target.blur(); // or it would keep the keys
    };
  }
}

function drawHeader() {
  const { face, alert, isStopped, isRefreshing, tablesTrouble } = state;
  $("#alert").hidden = !alert;
  setText($("#alert span"), alert);
  setText($("#hint"), state.hint);
  if (!face) return;
  document.title = `${faceLabel(face)} · Review`;
  setText($("#title"), faceLabel(face));

  const marks = sequence().map(({ mark }) => mark);
  const checked = marks.length - marks.filter(isUnchecked).length;
  Object.assign($("#checked progress"), { max: marks.length || 1, value: checked, hidden: Boolean(state.study.coder) });
  const share = state.study.coder ? `${marks.length} marked` : `${checked} of ${marks.length} checked`;
  setText($("#checked span"), state.filter ? `${state.filter}: ${share}` : share);

  const tables = tablesTrouble
    ? "Saved, but see the tables' note"
    : isRefreshing
      ? "Saved; updating tables"
      : "All saved";
  setText($("#saved"), isStopped ? "Stopped" : isSaving() ? "Saving…" : tables);
  Object.assign($("#saved"), { className: isStopped || tablesTrouble ? "failed" : "", title: tablesTrouble });
}

function drawList() {
  let left = 0;
  for (const { id, failure } of state.study.faces) {
    const [coding, counts, button] = [codings.get(id), state.counts[id], listed.get(id)];
    const unchecked = coding?.unchecked ?? counts?.unchecked;
    const own = coding?.marks.length ?? Object.values(counts?.actions ?? {}).reduce((sum, count) => sum + count, 0);
    const standing = state.study.coder ? own || "" : unchecked === 0 ? "✓" : (unchecked ?? "");
    setText(button.lastChild, button.disabled && failure ? "failed" : String(standing));
    if (button.ariaCurrent !== String(id === state.face?.id)) button.ariaCurrent = id === state.face?.id;
    left += unchecked ?? 0;
  }
  setText($("#study-left"), state.study.coder ? "Your marks alone" : `${left} event${left === 1 ? "" : "s"} to check`);
}

function factsOf(mark, measures) {
  const side = { left: "left side", right: "right side" }[mark.side] ?? "both sides";
  const times = `${clock(mark.start)}–${clock(mark.end)} (${(mark.end - mark.start).toFixed(2)} s), ${side}`;
  const verdict = measures?.verdict && (measures.reason ? `no verdict: ${measures.reason}` : measures.verdict);
  const score = measures?.score != null && `score ${measures.score.toFixed(2)}`;
  return [times, [score, !isRejected(mark) && verdict].filter(Boolean).join(" · ")].join("\n");
}

function hint({ marks, unchecked }) {
  if (state.study.coder || !marks.length)
    return "Pause where an action starts and press E. Then press O where it ends.";
  return unchecked ? "Press N for the next unchecked event, or click one." : "Every event here is checked.";
}

function drawInspector() {
  const [{ coding }, mark] = [state.face, selected()];
  setText($("#event-name"), mark ? actionLabel(mark.action) : "No event selected");
  setText($("#event-origin"), !mark ? "" : isUnchecked(mark) ? "unchecked" : mark.origin);
  $("#event-origin").className = `chip ${mark?.origin ?? ""}`;
  setText($("#event-facts"), mark ? factsOf(mark, coding.measuresOf(mark)) : hint(coding));
  const moment = mark ? `${coding.id} ${coding.apexOf(mark).toFixed(2)}` : "";
  if (moment !== stillsOf) $("#event-stills").replaceChildren(...(mark ? restAndApex(coding, mark) : []));
  stillsOf = moment;
  $("#no-events").hidden = !state.study.coder || Boolean(coding.saved.version) || coding.unsaved.length > 0;
}

onUpdate(() => {
  document.body.dataset.view = state.view;
  $("#filter").value = state.filter;
  $("#filter").options[0].disabled = state.view === "gallery";
  drawHeader();
  drawList();
  if (!state.face) return;
  drawInspector();
  setText($("#note"), state.face.note);
});
