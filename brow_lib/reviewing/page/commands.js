// Everything that a key or a button does. The list of keys is made from this table.

import { $, element } from "./dom.js";
import * as edits from "./edits.js";
import { openFace, report } from "./faces.js";
import { cardsInARow, showGallery } from "./gallery.js";
import { playEvent, playhead, playOrPause, seek, step } from "./player.js";
import { moveOn, nextUnchecked, selected } from "./selection.js";
import { onUpdate, state, update } from "./state.js";
import { look, zoom } from "./timeline.js";

const inGallery = () => state.view === "gallery";
const showTimeline = () => update({ view: "timeline" });
const flip = (name) => () => update({ [name]: !state[name] });

function neighbour(count) {
  const faces = state.study.faces.filter((face) => !face.failure);
  const face = faces[faces.findIndex(({ id }) => id === state.face.id) + count];
  return face && openFace(face.id);
}

async function nextOrSaySo() {
  if (!(await nextUnchecked())) update({ hint: "Nothing here is left to check. Press ] for the next recording." });
}

// `needs` must hold for it to be done. Only those that `repeat` go on while their key is held.
const COMMANDS = {
  nextUnchecked: { keys: ["N"], does: "Next unchecked event", run: nextOrSaySo },
  next: { keys: ["↓"], does: "Next event", repeat: true, run: () => moveOn(inGallery() ? cardsInARow() : 1) },
  previous: { keys: ["↑"], does: "Previous event", repeat: true, run: () => moveOn(inGallery() ? -cardsInARow() : -1) },
  accept: { keys: ["A"], does: "Accept, and go on", needs: selected, run: edits.accept },
  reject: { keys: ["R", "Delete", "Backspace"], does: "Reject, and go on", needs: selected, run: edits.reject },
  acceptSoFar: {
    keys: ["Shift+A"],
    does: "In the gallery, accept all up to here",
    needs: () => inGallery() && selected(),
    run: edits.acceptSoFar,
  },
  action: { keys: ["C"], does: "Change the action", needs: selected, run: edits.changeAction },
  side: { keys: ["S"], does: "Change the side: both, left, right", needs: selected, run: edits.changeSide },
  add: { keys: ["E"], does: "Add an event at this frame", run: edits.addHere },
  startHere: { keys: ["I"], does: "Start the event at this frame", needs: selected, run: edits.startHere },
  endHere: { keys: ["O"], does: "End the event at this frame", needs: selected, run: edits.endHere },
  undo: { keys: ["Z", "Ctrl+Z"], does: "Undo", needs: edits.canUndo, run: edits.undo },
  redo: { keys: ["Shift+Z", "Ctrl+Shift+Z"], does: "Redo", run: edits.redo },
  play: { keys: ["Space"], does: "Play or pause", run: playOrPause },
  replay: { keys: ["Enter"], does: "Play the event again", needs: selected, run: () => playEvent(selected()) },
  left: {
    keys: ["←"],
    does: "A frame back; in the gallery, an event",
    repeat: true,
    run: () => (inGallery() ? moveOn : step)(-1),
  },
  right: {
    keys: ["→"],
    does: "A frame on; in the gallery, an event",
    repeat: true,
    run: () => (inGallery() ? moveOn : step)(1),
  },
  frameBack: { keys: [","], repeat: true, run: () => step(-1) },
  frameOn: { keys: ["."], repeat: true, run: () => step(1) },
  secondBack: { keys: ["Shift+←"], does: "A second back", repeat: true, run: () => seek(playhead.time - 1) },
  secondOn: { keys: ["Shift+→"], does: "A second on", repeat: true, run: () => seek(playhead.time + 1) },
  toStart: { keys: ["Home"], does: "To the event's start", needs: selected, run: () => seek(selected().start) },
  toEnd: { keys: ["End"], does: "To the event's end", needs: selected, run: () => seek(selected().end) },
  zoomIn: { keys: ["+", "="], does: "Zoom in", repeat: true, run: () => zoom(1.6) },
  zoomOut: { keys: ["-"], does: "Zoom out", repeat: true, run: () => zoom(1 / 1.6) },
  zoomAll: { keys: ["0"], does: "The whole recording", run: () => look(0, Infinity) },
  fewLanes: { keys: ["L"], does: "Only the lanes that have events", run: flip("hasFewLanes") },
  points: { keys: ["P"], does: "Points on or off", run: flip("showsPoints") },
  closeUp: { keys: ["F"], does: "Close-up of the face", run: flip("isClose") },
  sound: { keys: ["M"], does: "Sound on or off", run: flip("hasSound") },
  switchView: { keys: ["G"], does: "Gallery or timeline", run: () => (inGallery() ? showTimeline() : showGallery()) },
  previousFace: { keys: ["[", "PageUp"], does: "Previous recording", run: () => neighbour(-1) },
  nextFace: { keys: ["]", "PageDown"], does: "Next recording", run: () => neighbour(1) },
  help: { keys: ["?"], does: "These keys", run: () => $("#help").showModal() },
  dismiss: { keys: ["Escape"], run: () => update({ alert: "" }) },
  gallery: { keys: [], run: showGallery },
  timeline: { keys: [], run: showTimeline },
  noEvents: { keys: [], run: edits.saveNoEvents },
  list: { keys: [], run: () => document.body.classList.toggle("list-open") },
};
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space" };

const isPossible = (command) =>
  [COMMANDS.list, COMMANDS.dismiss].includes(command) || Boolean(state.face && (command.needs?.() ?? true));

let underWay = Promise.resolve();

/** One after another: while the next event's recording opens, a quick key must not fall on the event before. */
function carryOut(command) {
  const run = () => {
    if (state.hint) update({ hint: "" });
    return isPossible(command) && command.run();
  };
  underWay = underWay.then(run).catch(report);
}

/** Many keyboards need Shift or AltGr for signs and digits, so there they do not count. */
function nameOf({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  const isLetter = /^[a-z]$/i.test(key);
  const isSign = key.length === 1 && !isLetter && key !== " ";
  const name = KEY_NAMES[key] ?? (isLetter ? key.toUpperCase() : key);
  if (isSign) return (ctrlKey && !altKey) || metaKey ? "" : name;
  return altKey ? "" : `${ctrlKey || metaKey ? "Ctrl+" : ""}${shiftKey ? "Shift+" : ""}${name}`;
}

document.addEventListener("keydown", (event) => {
  const name = nameOf(event);
  const isTyping = $("dialog[open]") || event.target.matches("input:not(dialog *), select");
  const pressesButton = event.target.matches("button:not(dialog *)") && ["Space", "Enter"].includes(name);
  const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(name));
  if (!command || isTyping || pressesButton) return;
  event.preventDefault();
  if (command.repeat || !event.repeat) carryOut(command);
});

// A button that was clicked does not keep the keys.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

const buttons = [...document.querySelectorAll("[data-command]")];
for (const button of buttons) {
  const command = COMMANDS[button.dataset.command];
  button.addEventListener("click", () => carryOut(command));
  if (command.does) button.title = `${command.does} (${command.keys[0]})`;
  if (button.closest(".buttons")) button.append(element("kbd", { ariaHidden: true }, command.keys[0]));
}
for (const { keys, does } of Object.values(COMMANDS)) {
  if (does) $("#help dl").append(element("div", {}, element("dt", {}, keys[0]), element("dd", {}, does)));
}
$("#help button").onclick = () => $("#help").close();

onUpdate(() => {
  for (const button of buttons) {
    const { command, switch: setting } = button.dataset;
    button.disabled = !isPossible(COMMANDS[command]);
    if (setting) button.ariaPressed = state[setting];
    if (button.closest(".tabs")) button.ariaPressed = state.view === command;
  }
});
