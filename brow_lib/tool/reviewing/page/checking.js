// Checked time: saying what has been looked through, taking that back, and going through a random sample of the study.

import { perform } from "./edits.js";
import { formatTime, request, spansWithin, spansWithout } from "./helpers.js";
import { EVERY_ACTION } from "./marks.js";
import { openFace } from "./navigation.js";
import { playEvent, seek } from "./player.js";
import { InvalidEditError, state, update } from "./state.js";
import { showRange, visibleRange } from "./timeline.js";

/** The passage of the sample, if the open face has one, or else the time that the timeline shows. */
function timeInHand() {
  const { passage, face } = state;
  return passage?.id === face.id ? [passage.start, passage.end] : visibleRange();
}

const passagesOf = (action, spans) => spans.map((span) => [action, ...span]);

function checkedPassagesWithin(span, isWanted) {
  const passages = state.face.coding.checked.filter(([action]) => isWanted(action));
  return passages.flatMap(([action, ...times]) => passagesOf(action, spansWithin([times], span)));
}

/** Each edit names only what it changes, so that swapping its lists undoes it exactly. */
export async function checkTime() {
  const [{ coding }, action, span] = [state.face, state.filter, timeInHand()];
  const check = passagesOf(action, spansWithout([span], coding.checkedFor(action)));
  const uncheck = action === EVERY_ACTION ? checkedPassagesWithin(span, (other) => other !== EVERY_ACTION) : [];
  if (check.length) perform([{ coding, remove: [], add: [], check, uncheck }]);
  const hint = `Checked ${span.map((time) => formatTime(time)).join("–")} for ${action || "all actions"}. Z takes it back.`;
  if (state.passage) await nextPassage();
  else if (span[1] < coding.span[1] - 0.01) {
    showRange(span[1]);
    seek(span[1]);
  }
  update({ hint: [hint, state.hint].join(" ").trim() });
}

export function uncheckTime() {
  const isWanted = (action) => !state.filter || [state.filter, EVERY_ACTION].includes(action);
  const uncheck = checkedPassagesWithin(timeInHand(), isWanted);
  if (!uncheck.length) throw new InvalidEditError("None of this time has been checked.");
  perform([{ coding: state.face.coding, remove: [], add: [], check: [], uncheck }]);
  update();
}

export async function nextPassage() {
  await state.face.coding.saving;
  const passage = await request(`passage?action=${encodeURIComponent(state.filter)}`);
  if (!passage.id) return update({ passage: null, hint: "All of the study's time has been checked." });
  await openFace(passage.id);
  update({ passage, view: "timeline", selected: null });
  const margin = (passage.end - passage.start) / 20;
  showRange(passage.start - margin, passage.end - passage.start + 2 * margin);
  playEvent(passage, passage.start);
}
