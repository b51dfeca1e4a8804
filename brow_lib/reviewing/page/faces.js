// Opening a face, and keeping up with what changes elsewhere.

import { ask, unpack, Unreachable } from "./api.js";
import { codingOf, codings } from "./coding.js";
import { Reel } from "./reel.js";
import { state, update } from "./state.js";

const CHECK_EVERY = 1500; // milliseconds
let wanted = null;

/** Resolves to whether it is open, once its timeline can be drawn. The picture and finer scores follow. */
export async function openFace(id, { afresh = false } = {}) {
  wanted = id;
  if (state.face?.id === id && !afresh) return true;
  const [coding, outline, rough] = await Promise.all([codingOf(id), ask(`${id}/outline`), scoresOf(id, "")]);
  if (wanted !== id) return false;
  const entry = state.study.faces.find((own) => own.id === id);
  const face = { ...entry, ...outline, coding, rough, fine: rough, reel: null };
  history.replaceState(null, "", `#${id}`);
  update({ face, selected: null });
  Reel.open(id)
    .then((reel) => {
      face.reel = reel;
      update();
      return state.face === face ? scoresOf(id, "?fine") : rough;
    })
    .then((fine) => {
      if (fine.times.length) face.fine = fine;
      update();
    })
    .catch(report);
  return true;
}

async function scoresOf(id, query) {
  const { times, scores } = await ask(`${id}/scores${query}`);
  const unpacked = Object.entries(scores).map(([code, text]) => [code, unpack(text, Uint8Array)]);
  return { times: unpack(times, Float64Array), scores: Object.fromEntries(unpacked) };
}

/** Something that a coder asked for and that cannot be done. It is said only until their next key. */
export class Impossible extends Error {}

export function report(error) {
  if (error instanceof Impossible) update({ hint: error.message });
  else if (!(error instanceof Unreachable)) update({ alert: error.message });
  else if (!state.isStopped) update({ alert: error.message, isStopped: true });
}

export async function keepChecking() {
  let lastTrouble = "";
  for (;;) {
    try {
      if (state.face && !document.hidden) await check(state.face);
      lastTrouble = "";
    } catch (error) {
      if (error.message !== lastTrouble) report(error);
      lastTrouble = error.message;
    }
    await new Promise((resume) => setTimeout(resume, CHECK_EVERY));
  }
}

async function check(face) {
  const { id, coding } = face;
  const before = coding.saved;
  const now = await ask(`${id}/state`);
  if (coding.saved !== before || coding.unsaved.length || state.face !== face) return;
  if (now.analysis !== coding.analysis) {
    codings.delete(id);
    await openFace(id, { afresh: true });
    return;
  }
  const lacksMeasures = now.measured !== coding.measured && coding.marks.some((mark) => !coding.measuresOf(mark));
  const mustReload = now.version !== before.version || lacksMeasures;
  if (mustReload) await coding.reload();
  const news = { isStopped: false, isRefreshing: now.isRefreshing, tablesTrouble: now.tablesTrouble };
  if (now.tablesTrouble && now.tablesTrouble !== state.tablesTrouble) news.alert = now.tablesTrouble;
  if (mustReload || Object.entries(news).some(([name, value]) => state[name] !== value)) update(news);
}
