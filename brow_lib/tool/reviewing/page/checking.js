// Checked time: confirming what has been watched, taking that back, and going through a random sample of the study.

import { perform } from "./edits.js";
import { formatTime, request, secondsIn, spansWithin, spansWithout } from "./helpers.js";
import { EVERY_ACTION } from "./marks.js";
import { openFace } from "./navigation.js";
import { playPassage, seek } from "./player.js";
import { InvalidEditError, passageInHand, state, update } from "./state.js";
import { showRange, visibleRange } from "./timeline.js";
import { forgetWatched } from "./watching.js";

const MIN_UNWATCHED = 0.005; // seconds of a passage; less is rounding, as in session.py

const passagesOf = (action, spans) => spans.map((span) => [action, ...span]);
const spanOf = ({ start, end }) => [start, end];
const describe = (span) => span.map((time) => formatTime(time)).join("–");

function checkedPassagesWithin(spans, isWanted) {
  const passages = state.face.coding.checked.filter(([action]) => isWanted(action));
  return passages.flatMap(([action, ...times]) => passagesOf(action, spansWithin(spans, times)));
}

/** What of the passage is not checked yet for the chosen action. */
function leftOf(passage) {
  return spansWithout([spanOf(passage)], state.face.coding.checkedFor(state.filter));
}

/** The watched time that K would check. In a random passage, it is only that within it. */
function toConfirm(watched) {
  const passage = passageInHand();
  const spans = spansWithin(watched, passage ? spanOf(passage) : state.face.coding.span);
  return spansWithout(spans, state.face.coding.checkedByName(state.filter));
}

/** Each edit names only what it changes, so that swapping its lists undoes it exactly. */
export async function checkTime(shown) {
  const [{ coding }, action, passage] = [state.face, state.filter, passageInHand()];
  const spans = toConfirm(shown.timeIn(coding));
  if (!spans.length) throw new InvalidEditError("Nothing new has been watched. Play it with Space, and then press K.");
  const uncheck = action === EVERY_ACTION ? checkedPassagesWithin(spans, (other) => other !== EVERY_ACTION) : [];
  perform([{ coding, remove: [], add: [], check: passagesOf(action, spans), uncheck }]);
  const time = spans.length === 1 ? describe(spans[0]) : `${secondsIn(spans).toFixed(1)} s in ${spans.length} parts`;
  const hint = `Checked ${time} for ${action || "all actions"}. Z takes it back.`;
  update({ hint });
  if (!passage) return;
  const left = leftOf(passage);
  if (secondsIn(left) > MIN_UNWATCHED) {
    update({ hint: `${hint} ${secondsIn(left).toFixed(1)} s of this passage have yet to be watched.` });
    return countSample();
  }
  await nextPassage();
}

/** Time that is taken back must be watched anew, or the next K would check it again. */
export async function uncheckTime() {
  const [{ coding }, passage] = [state.face, passageInHand()];
  const span = passage ? spanOf(passage) : visibleRange();
  const isWanted = (action) => !state.filter || [state.filter, EVERY_ACTION].includes(action);
  const uncheck = checkedPassagesWithin([span], isWanted);
  if (!uncheck.length) throw new InvalidEditError("None of this time has been checked.");
  const takenBack = uncheck.map(([, ...times]) => times);
  forgetWatched(coding, takenBack);
  perform([{ coding, remove: [], add: [], check: [], uncheck }]);
  update();
  if (passage) await countSample();
}

export async function countSample() {
  await state.face.coding.saving;
  const sample = await request(`passage?action=${encodeURIComponent(state.filter)}`);
  update({ sample });
  return sample;
}

export async function nextPassage() {
  const { next } = await countSample();
  if (!next) return update({ passage: null, hint: "All of the study's time has been checked." });
  if (!(await showPassage(next))) return;
  playPassage(next, leftOf(next)[0]?.[0] ?? next.start);
}

/** Resolves to whether it is shown, paused at its start. */
export async function showPassage(passage) {
  if (!(await openFace(passage.id))) return false;
  update({ passage, view: "timeline", selected: null });
  const margin = (passage.end - passage.start) / 20;
  showRange(passage.start - margin, passage.end - passage.start + 2 * margin);
  seek(passage.start);
  return true;
}
