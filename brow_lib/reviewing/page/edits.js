// The corrections, and undoing them.

import { Impossible, openFace } from "./faces.js";
import { isRejected, isSame, isUnchecked, overlaps, withEnds } from "./marks.js";
import { pickAction } from "./picker.js";
import { playhead, seek, snapped } from "./player.js";
import { nextUnchecked, placeIn, selected, sequence } from "./selection.js";
import { state, update } from "./state.js";
import { SAME_TIME } from "./time.js";

const NEW_SECONDS = 0.5;
const SIDES = ["both", "left", "right"];

// A step is a list of edits, each { coding, remove, add }.
const done = [];
const undone = [];

export const frameStep = () => state.face.reel?.step ?? 1 / 30;
export const canUndo = () => done.length > 0;

function perform(step, history = done) {
  if (state.isStopped) throw new Impossible("The review has stopped, so nothing can be saved. Run brow review again.");
  for (const edit of step) edit.coding.edit(edit);
  history.push(step);
}

function change(remove, add) {
  const { coding } = state.face;
  const inTheWay = (mark) => !isRejected(mark) && !isSame(mark, remove[0]) && add.some((own) => overlaps(own, mark));
  const obstacle = coding.marks.find(inTheWay);
  if (obstacle) throw new Impossible(`Another ${obstacle.action} is already marked there.`);
  perform([{ coding, remove: remove.filter((mark) => !isRejected(mark)), add }]);
  undone.length = 0;
  update({ selected: add[0] ?? state.selected });
}

/** Put a changed copy in the place of a mark. */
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
  const items = sequence();
  const unchecked = items.slice(0, placeIn(items) + 1).filter(({ mark }) => isUnchecked(mark));
  const step = [...Map.groupBy(unchecked, (item) => item.coding)].map(([coding, own]) => ({
    coding,
    remove: own.map(({ mark }) => mark),
    add: own.map(({ mark }) => ({ ...mark, origin: "accepted" })),
  }));
  if (step.length) perform(step);
  undone.length = 0;
  update();
  await nextUnchecked();
}

export async function changeAction() {
  const mark = selected();
  const action = await pickAction();
  if (action && action !== mark.action) replace(selected(), { ...mark, action, phases: [] }); // it has its own phases
}

export function changeSide() {
  const mark = selected();
  replace(mark, { ...mark, side: SIDES[(SIDES.indexOf(mark.side ?? "both") + 1) % SIDES.length] });
}

export function startHere() {
  const [mark, time] = [selected(), snapped(playhead.time)];
  if (time > mark.end - 2 * SAME_TIME) throw new Impossible("An event must start before it ends.");
  replace(mark, withEnds(mark, time, mark.end));
}

export function endHere() {
  const [mark, time] = [selected(), snapped(playhead.time)];
  if (time < mark.start + 2 * SAME_TIME) throw new Impossible("An event must end after it starts.");
  replace(mark, withEnds(mark, mark.start, time));
}

export function addEvent(action, start, end) {
  change([], [{ action, start, end, side: "both", phases: [], origin: "added" }]);
}

export async function addHere() {
  const start = snapped(playhead.time);
  seek(start);
  const action = await pickAction();
  if (!action) return;
  const [, nextStart] = state.face.coding.roomAt(action, start);
  const end = Math.max(snapped(start + NEW_SECONDS), start + frameStep());
  if (state.filter) state.filter = action;
  addEvent(action, start, Math.min(end, nextStart));
}

/** A second coder's recording counts for agreement only once something has been saved for it. */
export function saveNoEvents() {
  perform([{ coding: state.face.coding, remove: [], add: [] }], []);
  update();
}

export const undo = () => reverse(done, undone);
export const redo = () => reverse(undone, done);

async function reverse(from, to) {
  let step = [];
  while (from.length && !step.length) step = from.pop().filter((edit) => !edit.isRefused);
  if (!step.length) return update();
  perform(
    step.map(({ coding, remove, add }) => ({ coding, remove: add, add: remove })),
    to,
  );
  const { coding, remove, add } = step[0];
  if (coding !== state.face.coding) await openFace(coding.id);
  const mark = remove[0] ?? add[0];
  update({ selected: mark });
  seek(coding.apexOf(mark));
}
