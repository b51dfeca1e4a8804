// Which event is in hand, and which comes next.

import { codings } from "./coding.js";
import { openFace } from "./faces.js";
import { inOrder, isSame, isUnchecked } from "./marks.js";
import { playEvent, playhead } from "./player.js";
import { state, update } from "./state.js";

/** The selected mark as it now is, if it is still there. */
export const selected = () => state.face?.coding.find(state.selected);

export async function select({ coding, mark }) {
  if (coding !== state.face.coding && !(await openFace(coding.id))) return;
  update({ selected: mark });
  playEvent(mark);
}

/** The events that are gone through, each { coding, mark }: by time, or in the gallery the least sure first. */
export function sequence() {
  const isWide = state.view === "gallery" && state.scope === "study";
  const items = (isWide ? [...codings.values()] : [state.face.coding]).flatMap((coding) =>
    coding.marks.filter((mark) => !state.filter || mark.action === state.filter).map((mark) => ({ coding, mark })),
  );
  if (state.view !== "gallery") return items;
  // Many plain events score 1, and of those the brief ones are the more doubtful.
  for (const item of items) item.score = item.coding.measuresOf(item.mark)?.score ?? 2;
  const duration = ({ mark }) => mark.end - mark.start;
  return items.sort((one, other) => one.score - other.score || duration(one) - duration(other));
}

export function placeIn(items) {
  return items.findIndex(({ coding, mark }) => coding === state.face.coding && isSame(mark, state.selected));
}

/** Without a selected event, the timeline goes on from the playhead. */
function placeOfNext(items) {
  const place = placeIn(items);
  if (place >= 0 || state.view === "gallery") return place + 1;
  const here = state.selected ?? { start: playhead.time, action: "" };
  return items.filter(({ mark }) => inOrder(mark, here) < 0).length;
}

export async function moveOn(count) {
  const items = sequence();
  const place = placeIn(items);
  const item = items[place >= 0 ? place + count : placeOfNext(items) - (count < 0)];
  if (item) await select(item);
}

/** Resolves to whether there was one. It starts again from the top. */
export async function nextUnchecked() {
  const items = sequence();
  const next = placeOfNext(items);
  const item = [...items.slice(next), ...items.slice(0, next)].find(({ mark }) => isUnchecked(mark));
  if (item) await select(item);
  return Boolean(item);
}
