// Opening a face, polling for changes made elsewhere, and moving from event to event.

import { fromBase64, request } from "./helpers.js";
import { byStart, codingOf, codings, isSame, isUnchecked } from "./marks.js";
import { FrameSource, playEvent, playhead } from "./player.js";
import { listedAction, showError, state, update } from "./state.js";

const POLL_INTERVAL = 1500; // milliseconds
let requestedId = null;

/** Resolves to whether the face is open, once its timeline can be drawn. Frames and per-frame scores load later. */
export async function openFace(id, { reload = false } = {}) {
  requestedId = id;
  if (state.face?.id === id && !reload) {
    if (state.isOverview) update({ isOverview: false });
    return true;
  }
  const [coding, outline, coarse] = await Promise.all([codingOf(id), request(`${id}/outline`), scoresOf(id, "")]);
  if (requestedId !== id) return false;
  const entry = state.study.faces.find((face) => face.id === id);
  const face = { ...entry, ...outline, coding, coarse, fine: coarse, frames: null };
  update({ face, selected: null, isOverview: reload && state.isOverview });
  FrameSource.open(id)
    .then((frames) => {
      face.frames = frames;
      update();
      return state.face === face ? scoresOf(id, "?fine") : coarse;
    })
    .then((fine) => {
      if (fine.times.length) face.fine = fine;
      update();
    })
    .catch(showError);
  return true;
}

async function scoresOf(id, query) {
  const { times, scores } = await request(`${id}/scores${query}`);
  const decoded = Object.entries(scores).map(([code, text]) => [code, fromBase64(text, Uint8Array)]);
  return { times: fromBase64(times, Float64Array), scores: new Map(decoded) };
}

export async function pollForChanges() {
  let lastError = "";
  for (;;) {
    try {
      if (state.face && !state.isOverview && !document.hidden) await poll(state.face);
      lastError = "";
    } catch (error) {
      if (error.message !== lastError) showError(error);
      lastError = error.message;
    }
    await new Promise((resume) => setTimeout(resume, state.isRefreshing ? POLL_INTERVAL / 6 : POLL_INTERVAL));
  }
}

async function poll(face) {
  const { id, coding } = face;
  const before = coding.saved;
  const latest = await request(`${id}/state`);
  if (coding.saved !== before || coding.unsaved.length || state.face !== face) return;
  if (latest.analysis !== coding.analysis) {
    codings.delete(id);
    await openFace(id, { reload: true });
    return;
  }
  const lacksMeasures = latest.measured !== coding.measured && coding.marks.some((mark) => !coding.measuresOf(mark));
  const hasOtherCodes = String(latest.codes) !== String(before.codes);
  const mustReload = latest.version !== before.version || lacksMeasures || hasOtherCodes;
  if (mustReload) await coding.reload();
  const changes = { isStopped: false, isRefreshing: latest.isRefreshing, tablesTrouble: latest.tablesTrouble };
  if (latest.tablesTrouble && latest.tablesTrouble !== state.tablesTrouble) changes.alert = latest.tablesTrouble;
  if (mustReload || Object.entries(changes).some(([name, value]) => state[name] !== value)) update(changes);
}

// Which event is selected, and which comes next.

/** The current version of the selected mark, if it still exists. */
export const selected = () => state.face?.coding.find(state.selected);

export async function select({ coding, mark }) {
  if (coding !== state.face.coding && !(await openFace(coding.id))) return;
  update({ selected: mark });
  playEvent(mark, coding.apexOf(mark));
}

/** The events to go through, each { coding, mark }: in order of time or, in the gallery, the lowest score first. */
export function listEvents() {
  const action = listedAction();
  const isWholeStudy = state.view === "gallery" && state.scope === "study";
  const items = (isWholeStudy ? [...codings.values()] : [state.face.coding]).flatMap((coding) =>
    coding.marks.filter((mark) => !action || mark.action === action).map((mark) => ({ coding, mark })),
  );
  if (state.view !== "gallery") return items;
  // Many clear events score exactly 1, and of those the brief ones are the more doubtful.
  const doubted = items.map(({ coding, mark }) => ({ ...coding.doubtOf(mark), coding, mark }));
  return doubted.sort((one, other) => one.score - other.score || one.duration - other.duration);
}

export function selectedIndex(items) {
  return items.findIndex(({ coding, mark }) => coding === state.face.coding && isSame(mark, state.selected));
}

/** The index of the next event. If none is selected, the timeline continues from the playhead. */
function nextIndex(items) {
  const index = selectedIndex(items);
  if (index >= 0 || state.view === "gallery") return index + 1;
  const here = state.selected ?? { start: playhead.time, action: "" };
  return items.filter(({ mark }) => byStart(mark, here) < 0).length;
}

export async function moveSelection(count) {
  const items = listEvents();
  const index = selectedIndex(items);
  const item = items[index >= 0 ? index + count : nextIndex(items) - (count < 0)];
  if (item) await select(item);
}

/** Selects the next unchecked event, wrapping round at the end. Without one, nothing stays selected. */
export async function nextUnchecked() {
  const { passage, face } = state;
  const isInHand = ({ mark }) => passage?.id !== face.id || (mark.end > passage.start && mark.start < passage.end);
  const items = listEvents().filter(isInHand);
  const next = nextIndex(items);
  const item = [...items.slice(next), ...items.slice(0, next)].find(({ mark }) => isUnchecked(mark));
  if (item) return select(item);
  const nextStep = state.view === "timeline" ? "Space to watch for what is missing, or ]" : "]";
  update({ selected: null, hint: `No event here is left to check. Press ${nextStep} for the next recording.` });
}
