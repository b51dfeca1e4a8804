// The coder's corrections, and undoing them. First comes the dialog in which an action is chosen by number or name.

import { $, element, TIME_TOLERANCE } from "./helpers.js";
import { isRejected, isSame, isUnchecked, overlaps, withEnds } from "./marks.js";
import { listEvents, nextUnchecked, openFace, selected, selectedIndex } from "./navigation.js";
import { seek, shownTime, snapToFrame } from "./player.js";
import { actionLabel, InvalidEditError, learnCodes, state, update } from "./state.js";

const [dialog, input, list] = ["#picker", "#picker input", "#picker div"].map($);
let resolvePick = () => {};
let lastChosen = ""; // listed first, since a coder often marks one action throughout

/** Resolves to an action's code, or to "" if the coder chose none. */
function pickAction() {
  input.value = "";
  listMatches();
  dialog.showModal();
  return new Promise((resolve) => (resolvePick = resolve));
}

function choose(code) {
  lastChosen = code;
  resolvePick(code);
  dialog.close();
}

function listMatches() {
  const typed = input.value.trim().toLowerCase();
  const codes = state.study.actions.map(({ code }) => code);
  const matches = codes.filter((code) => `${code} ${actionLabel(code)}`.toLowerCase().includes(typed));
  const isBest = (code) =>
    typed ? [typed, `au${typed}`].includes(code.toLowerCase()) : code === (state.filter || lastChosen);
  matches.sort((one, other) => isBest(other) - isBest(one));
  const button = (code, label) => element("button", { onclick: () => choose(code) }, label);
  const buttons = matches.map((code) => button(code, actionLabel(code)));
  if (typed && !matches.some(isBest)) {
    const number = typed.match(/^(?:au)? ?0*([1-9]\d?)$/)?.[1];
    const code = number ? `AU${number}` : input.value.trim();
    buttons[number ? "unshift" : "push"](button(code, `Add “${code}” as a code of your own`));
  }
  list.replaceChildren(...buttons);
}

input.addEventListener("input", listMatches);
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  event.stopPropagation();
  list.firstChild?.click();
});
dialog.addEventListener("close", () => dialog.open || resolvePick(""));
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());

// The corrections.

const NEW_EVENT_SECONDS = 0.5;
const SIDES = ["both", "left", "right"];

// The undo and redo stacks hold steps. A step is a list of edits, each { coding, remove, add, uncheck, check }.
const undoStack = [];
const redoStack = [];

export const frameDuration = () => state.face.frames?.frameDuration ?? 1 / 30;
export const canUndo = () => undoStack.length > 0;

function refuseIfStopped() {
  if (state.isStopped)
    throw new InvalidEditError("The review has stopped, so nothing can be saved. Run brow review again.");
}

function record(step, history) {
  learnCodes(step.flatMap(({ add }) => add.map(({ action }) => action)));
  for (const edit of step) edit.coding.edit(edit);
  history.push(step);
}

export function perform(step) {
  refuseIfStopped();
  record(step, undoStack);
  redoStack.length = 0;
}

function change(remove, add) {
  const { coding } = state.face;
  const isInTheWay = (mark) =>
    !isRejected(mark) && !isSame(mark, remove[0]) && add.some((added) => overlaps(added, mark));
  const obstacle = coding.marks.find(isInTheWay);
  if (obstacle) throw new InvalidEditError(`Another ${obstacle.action} is already marked there.`);
  perform([{ coding, remove: remove.filter((mark) => !isRejected(mark)), add }]);
  update({ selected: add[0] ?? state.selected });
}

/** Replaces a mark with a changed copy. */
export function replace(mark, changed) {
  change([mark], [{ ...changed, origin: mark.origin === "added" ? "added" : "changed" }]);
}

export async function accept() {
  const mark = selected();
  if (isUnchecked(mark) || isRejected(mark)) change([mark], [{ ...mark, origin: "accepted" }]);
  await nextUnchecked();
}

export async function reject() {
  if (!isRejected(selected())) change([selected()], []);
  await nextUnchecked();
}

export async function acceptSoFar() {
  const items = listEvents();
  const unchecked = items.slice(0, selectedIndex(items) + 1).filter(({ mark }) => isUnchecked(mark));
  const step = [...Map.groupBy(unchecked, (item) => item.coding)].map(([coding, group]) => ({
    coding,
    remove: group.map(({ mark }) => mark),
    add: group.map(({ mark }) => ({ ...mark, origin: "accepted" })),
  }));
  if (step.length) perform(step);
  update();
  await nextUnchecked();
}

export async function changeAction() {
  const mark = selected();
  const action = await pickAction();
  // The phases belong to the old action, so they are dropped.
  if (action && action !== mark.action) replace(selected(), { ...mark, action, phases: [] });
}

export function changeSide() {
  const mark = selected();
  replace(mark, { ...mark, side: SIDES[(SIDES.indexOf(mark.side ?? "both") + 1) % SIDES.length] });
}

/** The same letter again takes it away. */
export function setIntensity(intensity) {
  const mark = selected();
  replace(mark, { ...mark, intensity: intensity === mark.intensity ? null : intensity });
}

export const nextLetter = () => setIntensity(Math.min((selected().intensity ?? 0) + 1, 5));

export async function startHere() {
  const [time, mark] = [await shownTime(), selected()];
  if (time > mark.end - 2 * TIME_TOLERANCE) throw new InvalidEditError("An event must start before it ends.");
  replace(mark, withEnds(mark, time, mark.end));
}

export async function endHere() {
  const [time, mark] = [await shownTime(), selected()];
  if (time < mark.start + 2 * TIME_TOLERANCE) throw new InvalidEditError("An event must end after it starts.");
  replace(mark, withEnds(mark, mark.start, time));
}

export function addEvent(action, start, end) {
  change([], [{ action, start, end, side: "both", phases: [], origin: "added" }]);
}

export async function addHere() {
  const start = await shownTime();
  const action = await pickAction();
  if (!action) return;
  const [, nextStart] = state.face.coding.freeTimeAt(action, start);
  const end = Math.max(snapToFrame(start + NEW_EVENT_SECONDS), start + frameDuration());
  if (state.filter) state.filter = action;
  addEvent(action, start, Math.min(end, nextStart));
}

export const undo = () => reverse(undoStack, redoStack);
export const redo = () => reverse(redoStack, undoStack);

async function reverse(from, to) {
  refuseIfStopped();
  let step = [];
  while (from.length && !step.length) step = from.pop().filter((edit) => !edit.isRefused);
  if (!step.length) return update();
  record(
    step.map(({ coding, remove, add, uncheck, check }) => ({
      coding,
      remove: add,
      add: remove,
      uncheck: check,
      check: uncheck,
    })),
    to,
  );
  const { coding, remove, add, uncheck, check } = step[0];
  if (coding !== state.face.coding) await openFace(coding.id);
  const mark = remove[0] ?? add[0] ?? null;
  update({ selected: mark });
  seek(mark ? coding.apexOf(mark) : [...check, ...uncheck][0][1]);
}
