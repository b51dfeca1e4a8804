// Everything that a key or a button does. The help dialog's list of keys is made from the table of commands.

import { checkTime, nextPassage, uncheckTime } from "./checking.js";
import * as edits from "./edits.js";
import { cardsPerRow, showGallery } from "./gallery.js";
import { $, element } from "./helpers.js";
import { isRejected } from "./marks.js";
import { moveSelection, nextUnchecked, openFace, select, selected } from "./navigation.js";
import { toggleOverview } from "./overview.js";
import { playhead, playOrPause, seek, stepFrames } from "./player.js";
import { enqueue } from "./queue.js";
import { InvalidEditError, onUpdate, state, update } from "./state.js";
import { showRange, zoom } from "./timeline.js";
import { shownSoFar } from "./watching.js";

const inGallery = () => state.view === "gallery";
const showTimeline = () => update({ view: "timeline" });
const toggle = (name) => () => update({ [name]: !state[name] });

function openNeighbour(count) {
  const faces = state.study.faces.filter((face) => !face.failure);
  const face = faces[faces.findIndex(({ id }) => id === state.face.id) + count];
  return face && openFace(face.id);
}

// Each of these says what is lacking for a command, or returns "" if nothing is.
const anEvent = () => (selected() ? "" : "No event is selected. Press N, or click one.");
const aKeptEvent = () => anEvent() || (isRejected(selected()) ? "This event is rejected. A brings it back." : "");
const theTimeline = () => (inGallery() ? "Time is checked in the timeline. Press G." : "");
const aCard = () => (inGallery() ? anEvent() : "This is for the gallery. Press G.");
const anEdit = () => (edits.canUndo() ? "" : "There is nothing to undo.");

// A command runs only if it has what it `needs`, and is given what had been shown when it was asked for.
// Only commands with `repeat` run again while their key is held.
const COMMANDS = {
  nextUnchecked: { keys: ["N"], label: "Next unchecked event", run: nextUnchecked },
  next: { keys: ["↓"], label: "Next event", repeat: true, run: () => moveSelection(inGallery() ? cardsPerRow() : 1) },
  previous: {
    keys: ["↑"],
    label: "Previous event",
    repeat: true,
    run: () => moveSelection(inGallery() ? -cardsPerRow() : -1),
  },
  accept: { keys: ["A"], label: "Accept, and go on", needs: anEvent, run: edits.accept },
  reject: { keys: ["R", "Delete", "Backspace"], label: "Reject, and go on", needs: anEvent, run: edits.reject },
  acceptSoFar: {
    keys: ["Shift+A"],
    label: "In the gallery, accept all up to here",
    needs: aCard,
    run: edits.acceptSoFar,
  },
  action: { keys: ["C"], label: "Change the action", needs: aKeptEvent, run: edits.changeAction },
  side: { keys: ["S"], label: "Change the side: both, left, right", needs: aKeptEvent, run: edits.changeSide },
  intensity: {
    keys: ["T"],
    label: "Change the FACS letter; 1 to 5 give A to E",
    needs: aKeptEvent,
    run: edits.nextLetter,
  },
  ...Object.fromEntries(
    [1, 2, 3, 4, 5].map((grade) => [
      `grade${grade}`,
      { keys: [String(grade)], needs: aKeptEvent, run: () => edits.setIntensity(grade) },
    ]),
  ),
  check: { keys: ["K"], label: "Check the time that I have watched", needs: theTimeline, run: checkTime },
  uncheck: { keys: ["Shift+K"], label: "Take back the checked time in sight", needs: theTimeline, run: uncheckTime },
  sample: { keys: ["V"], label: "Validate on random passages; Escape stops", run: nextPassage },
  add: { keys: ["E"], label: "Add an event at this frame", run: edits.addHere },
  startHere: { keys: ["I"], label: "Start the event at this frame", needs: aKeptEvent, run: edits.startHere },
  endHere: { keys: ["O"], label: "End the event at this frame", needs: aKeptEvent, run: edits.endHere },
  undo: { keys: ["Z", "Ctrl+Z"], label: "Undo", needs: anEdit, run: edits.undo },
  redo: { keys: ["Shift+Z", "Ctrl+Shift+Z"], label: "Redo", run: edits.redo },
  play: { keys: ["Space"], label: "Play or pause", run: playOrPause },
  replay: {
    keys: ["Enter"],
    label: "Play the event again",
    needs: anEvent,
    run: () => select({ coding: state.face.coding, mark: selected() }),
  },
  left: {
    keys: ["←"],
    label: "A frame back; in the gallery, an event",
    repeat: true,
    run: () => (inGallery() ? moveSelection : stepFrames)(-1),
  },
  right: {
    keys: ["→"],
    label: "A frame on; in the gallery, an event",
    repeat: true,
    run: () => (inGallery() ? moveSelection : stepFrames)(1),
  },
  frameBack: { keys: [","], repeat: true, run: () => stepFrames(-1) },
  frameOn: { keys: ["."], repeat: true, run: () => stepFrames(1) },
  secondBack: { keys: ["Shift+←"], label: "A second back", repeat: true, run: () => seek(playhead.time - 1) },
  secondOn: { keys: ["Shift+→"], label: "A second on", repeat: true, run: () => seek(playhead.time + 1) },
  toStart: { keys: ["Home"], label: "To the event's start", needs: anEvent, run: () => seek(selected().start) },
  toEnd: { keys: ["End"], label: "To the event's end", needs: anEvent, run: () => seek(selected().end) },
  zoomIn: { keys: ["+", "="], label: "Zoom in", repeat: true, run: () => zoom(1.6) },
  zoomOut: { keys: ["-"], label: "Zoom out", repeat: true, run: () => zoom(1 / 1.6) },
  zoomAll: { keys: ["0"], label: "The whole recording", run: () => showRange(0, Infinity) },
  fewLanes: { keys: ["L"], label: "Only the lanes that have events", run: toggle("hasFewLanes") },
  points: { keys: ["P"], label: "Points on or off", run: toggle("showsPoints") },
  closeUp: { keys: ["F"], label: "Close-up of the face", run: toggle("isCloseUp") },
  sound: { keys: ["M"], label: "Sound on or off", run: toggle("hasSound") },
  switchView: { keys: ["G"], label: "Gallery or timeline", run: () => (inGallery() ? showTimeline() : showGallery()) },
  overview: { keys: ["B"], label: "Back to the overview, or from it", run: toggleOverview },
  previousFace: { keys: ["[", "PageUp"], label: "Previous recording", run: () => openNeighbour(-1) },
  nextFace: { keys: ["]", "PageDown"], label: "Next recording", run: () => openNeighbour(1) },
  help: { keys: ["?"], label: "These keys", run: () => $("#help").showModal() },
  dismiss: { keys: ["Escape"], run: () => update(state.alert ? { alert: "" } : { passage: null }) },
  gallery: { keys: [], run: showGallery },
  timeline: { keys: [], run: showTimeline },
  list: { keys: [], run: () => document.body.classList.toggle("list-open") },
};
const ALWAYS = [COMMANDS.list, COMMANDS.dismiss, COMMANDS.help, COMMANDS.overview]; // they need no open face
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space" };

function lackingFor(command) {
  if (ALWAYS.includes(command)) return "";
  return state.face && !state.isOverview ? (command.needs?.() ?? "") : "No recording is open.";
}

function runInTurn(command) {
  const shown = shownSoFar();
  enqueue(() => {
    if (lackingFor(command)) throw new InvalidEditError(lackingFor(command));
    return command.run(shown);
  });
}

/** A key's name as in COMMANDS. Many keyboards need Shift or AltGr for symbols and digits, so those ignore both. */
function keyName({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  const isLetter = /^[a-z]$/i.test(key);
  const isSymbol = key.length === 1 && !isLetter && key !== " ";
  const name = KEY_NAMES[key] ?? (isLetter ? key.toUpperCase() : key);
  if (isSymbol) return (ctrlKey && !altKey) || metaKey ? "" : name;
  return altKey ? "" : `${ctrlKey || metaKey ? "Ctrl+" : ""}${shiftKey ? "Shift+" : ""}${name}`;
}

document.addEventListener("keydown", (event) => {
  const name = keyName(event);
  const isTyping = $("dialog[open]") || event.target.matches("input:not(dialog *), select");
  const pressesButton = event.target.matches("button:not(dialog *)") && ["Space", "Enter"].includes(name);
  const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(name));
  if (!command || isTyping || pressesButton) return;
  if (state.isOverview && !ALWAYS.includes(command)) return; // it has keys of its own
  event.preventDefault();
  if (command.repeat || !event.repeat) runInTurn(command);
});

// A button loses the focus after a mouse click, or it would take Space and Enter.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

const buttons = [...document.querySelectorAll("[data-command]")];
for (const button of buttons) {
  const command = COMMANDS[button.dataset.command];
  button.addEventListener("click", () => runInTurn(command));
  if (command.label) button.title = `${command.label} (${command.keys[0]})`;
  if (button.matches(".buttons *, .with-key")) button.append(element("kbd", { ariaHidden: true }, command.keys[0]));
}
for (const { keys, label } of Object.values(COMMANDS)) {
  if (label) $("#help dl").append(element("div", {}, element("dt", {}, keys[0]), element("dd", {}, label)));
}
$("#help button").onclick = () => $("#help").close();

onUpdate(() => {
  for (const button of buttons) {
    const { command, switch: setting } = button.dataset;
    button.disabled = Boolean(lackingFor(COMMANDS[command]));
    if (setting) button.ariaPressed = state[setting];
    if (button.closest(".tabs")) button.ariaPressed = state.view === command;
  }
});
