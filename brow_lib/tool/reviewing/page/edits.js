// The coder's corrections, and undoing them. First comes the dialog in which an action is chosen by number or name.

import { countSample, showPassage } from "./checking.js";
import { $, element, TIME_TOLERANCE } from "./helpers.js";
import { isRejected, isSame, isUnchecked, overlaps, withEnds } from "./marks.js";
import { listEvents, nextUnchecked, openFace, selected, selectedIndex } from "./navigation.js";
import { seek, shownTime, snapToFrame } from "./player.js";
import { actionLabel, InvalidEditError, learnCodes, passageInHand, state, update } from "./state.js";

const [dialog, input, list] = ["#picker", "#picker input", "#picker div"].map($);
let resolvePick = () => {};
let lastChosen = ""; // listed first, since a coder often marks one action throughout

/** Resolves to { action }, with any `side` and `intensity` that were typed; or to null if none was chosen. */
function pickAction() {
  input.value = "";
  listMatches();
  dialog.showModal();
  return new Promise((resolve) => (resolvePick = resolve));
}

function choose(action, details) {
  lastChosen = action;
  resolvePick({ action, ...details });
  dialog.close();
}

/** An AU as FACS writes it, such as 9, AU9C or L12. Anything else gives undefined. */
function readFacs(typed) {
  const found = typed.match(/^([lr])? ?(?:au)?[ _-]?([lr])?0*([1-9]\d?) ?([a-e])?([lr])?$/);
  if (!found) return undefined;
  const [, before, within, number, letter, after] = found;
  const side = { l: "left", r: "right" }[before ?? within ?? after];
  const details = { ...(side && { side }), ...(letter && { intensity: "abcde".indexOf(letter) + 1 }) };
  return { code: `AU${number}`, details };
}

function listMatches() {
  const typed = input.value.trim().toLowerCase();
  const facs = readFacs(typed);
  const codes = state.study.actions.map(({ code }) => code);
  const isBest = (code) =>
    typed ? code === facs?.code || code.toLowerCase() === typed : code === (state.filter || lastChosen);
  const matches = codes.filter((code) => isBest(code) || `${code} ${actionLabel(code)}`.toLowerCase().includes(typed));
  matches.sort((one, other) => isBest(other) - isBest(one));
  const button = (code, label) => element("button", { onclick: () => choose(code, facs?.details) }, label);
  const buttons = matches.map((code) => button(code, actionLabel(code)));
  if (typed && !matches.some(isBest)) {
    const code = facs?.code ?? input.value.trim();
    buttons[facs ? "unshift" : "push"](button(code, `Add “${code}” as a code of your own`));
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
dialog.addEventListener("close", () => dialog.open || resolvePick(null));
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());

// The corrections.

const NEW_EVENT_SECONDS = 0.5;
const SIDES = ["both", "left", "right"];

// The undo and redo stacks hold steps. A step is a list of edits, each { coding, remove, add, uncheck, check },
// with the random `passage` in which it was made.
const undoStack = [];
const redoStack = [];

export const frameDuration = () => state.face.frames?.frameDuration ?? 1 / 30;
export const canUndo = () => undoStack.length > 0;

/** Once a face has left the tables, its edits can be neither undone nor made again. */
export function forgetEdits(coding) {
  for (const stack of [undoStack, redoStack]) {
    const others = stack.map((step) => step.filter((edit) => edit.coding !== coding));
    stack.splice(0, stack.length, ...others.filter((step) => step.length));
  }
}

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
  record(step.map((edit) => ({ ...edit, passage: passageInHand() })), undoStack);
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

/** The selected event, if the coder had seen it when they pressed the key. */
function selectedIfShown(shown) {
  const mark = selected();
  if (mark.origin === "added" || shown.hasEvent(state.face.coding, mark)) return mark;
  throw new InvalidEditError("This event has not been shown yet. Let it play to its apex; Enter plays it again.");
}

export async function accept(shown) {
  const needsAccepting = isUnchecked(selected()) || isRejected(selected());
  if (needsAccepting) change([selectedIfShown(shown)], [{ ...selected(), origin: "accepted" }]);
  await nextUnchecked();
}

export async function reject(shown) {
  if (!isRejected(selected())) change([selectedIfShown(shown)], []);
  await nextUnchecked();
}

export async function acceptSoFar(shown) {
  const items = listEvents();
  const unchecked = items.slice(0, selectedIndex(items) + 1).filter(({ mark }) => isUnchecked(mark));
  const seen = unchecked.filter(({ coding, mark }) => shown.hasEvent(coding, mark));
  const step = [...Map.groupBy(seen, (item) => item.coding)].map(([coding, group]) => ({
    coding,
    remove: group.map(({ mark }) => mark),
    add: group.map(({ mark }) => ({ ...mark, origin: "accepted" })),
  }));
  if (step.length) perform(step);
  update();
  if (seen.length === unchecked.length) return nextUnchecked();
  update({ hint: `Accepted ${seen.length}. The other ${unchecked.length - seen.length} have not been shown yet.` });
}

export async function changeAction() {
  const picked = await pickAction();
  const mark = selected(); // it may have been changed elsewhere meanwhile
  if (!picked || !mark) return;
  // The phases belong to the old action, so they are dropped.
  if (picked.action !== mark.action) replace(mark, { ...mark, ...picked, phases: [] });
  else if (picked.side || picked.intensity) replace(mark, { ...mark, ...picked });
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
  if (!mark) return;
  if (time > mark.end - 2 * TIME_TOLERANCE) throw new InvalidEditError("An event must start before it ends.");
  replace(mark, withEnds(mark, time, mark.end));
}

export async function endHere() {
  const [time, mark] = [await shownTime(), selected()];
  if (!mark) return;
  if (time < mark.start + 2 * TIME_TOLERANCE) throw new InvalidEditError("An event must end after it starts.");
  replace(mark, withEnds(mark, mark.start, time));
}

export function addEvent(picked, start, end) {
  change([], [{ side: "both", ...picked, start, end, phases: [], origin: "added" }]);
}

export async function addHere() {
  const start = await shownTime();
  const picked = await pickAction();
  if (!picked) return;
  const [, nextStart] = state.face.coding.freeTimeAt(picked.action, start);
  const end = Math.max(snapToFrame(start + NEW_EVENT_SECONDS), start + frameDuration());
  addEvent(picked, start, Math.min(end, nextStart));
}

export const undo = () => reverse(undoStack, redoStack);
export const redo = () => reverse(redoStack, undoStack);

async function reverse(from, to) {
  refuseIfStopped();
  let step = [];
  while (from.length && !step.length) step = from.pop().filter((edit) => !edit.isRefused);
  if (!step.length) return update();
  record(
    step.map(({ coding, remove, add, uncheck, check, passage }) => ({
      coding,
      passage,
      remove: add,
      add: remove,
      uncheck: check,
      check: uncheck,
    })),
    to,
  );
  const { coding, remove, add, uncheck, check, passage } = step[0];
  if (passage) await showPassage(passage);
  else if (coding !== state.face.coding) await openFace(coding.id);
  const mark = remove[0] ?? add[0] ?? null;
  update({ selected: mark });
  seek(mark ? coding.apexOf(mark) : [...check, ...uncheck][0][1]);
  if (passage) await countSample();
}
