// All events of one action side by side, the least sure first.

import { codingOf, codings } from "./coding.js";
import { $, element, setText } from "./dom.js";
import { report } from "./faces.js";
import { isUnchecked } from "./marks.js";
import { placeIn, select, sequence } from "./selection.js";
import { faceLabel, onUpdate, state, update } from "./state.js";
import { restAndApex } from "./stills.js";
import { clock } from "./time.js";

const READ_TOGETHER = 25; // recordings between redraws

const gallery = $("#gallery");
let cards = new Map();
let current = null;
let isReading = false;

export const cardsInARow = () => getComputedStyle(gallery).gridTemplateColumns.split(" ").length;

/** The gallery needs an action: by default that of the event in hand, or else the face's first. */
export function showGallery() {
  const filter = state.filter || (state.selected ?? state.face.coding.marks[0])?.action || state.study.actions[0].code;
  update({ view: "gallery", filter, selected: null });
}

function unreadFaces() {
  const hasAction = (id) => state.counts[id]?.actions[state.filter];
  return state.scope === "study" ? state.study.faces.filter(({ id }) => hasAction(id) && !codings.has(id)) : [];
}

async function readSome(faces) {
  isReading = true;
  for (const { id } of faces.slice(0, READ_TOGETHER)) {
    await codingOf(id).catch((error) => {
      delete state.counts[id];
      report(error);
    });
  }
  isReading = false;
  update();
}

function makeCard({ coding, mark }) {
  const stills = element("div", { className: "stills" }, ...restAndApex(coding, mark));
  const caption = element("p", {}, element("span"), element("span", { className: "soft" }));
  return element("div", { className: "card" }, stills, caption);
}

function describe(card, { coding, mark, score }, names) {
  const [where, standing] = card.lastChild.children;
  const side = mark.side && mark.side !== "both" ? `, ${mark.side}` : "";
  setText(where, `${state.scope === "study" ? `${names.get(coding.id)} ` : ""}${clock(mark.start)}${side}`);
  setText(standing, isUnchecked(mark) && score <= 1 ? `score ${score.toFixed(2)}` : mark.origin);
  card.dataset.origin = mark.origin;
  card.onclick = () => select({ coding, mark }).catch(report);
}

onUpdate(() => {
  if (state.view !== "gallery" || !state.face) return;
  const unread = unreadFaces();
  if (unread.length && !isReading) readSome(unread);

  const items = sequence();
  const names = new Map(state.study.faces.map((face) => [face.id, faceLabel(face)]));
  const before = cards;
  cards = new Map();
  for (const item of items) {
    const key = [
      item.coding.id,
      item.mark.action,
      item.mark.start.toFixed(3),
      item.coding.apexOf(item.mark).toFixed(2),
    ].join();
    cards.set(key, before.get(key) ?? makeCard(item));
    describe(cards.get(key), item, names);
  }
  const shown = [...cards.values()];
  if (shown.length !== gallery.children.length || shown.some((card, place) => card !== gallery.children[place])) {
    gallery.replaceChildren(...shown);
  }
  const inHand = shown[placeIn(items)];
  if (inHand !== current) {
    current?.removeAttribute("aria-current");
    inHand?.setAttribute("aria-current", "true");
    inHand?.scrollIntoView({ block: "nearest" });
    current = inHand;
  }
  const order = state.study.coder ? "" : ", the least sure first";
  const counted = `${items.length} event${items.length === 1 ? "" : "s"}${items.length > 1 ? order : ""}`;
  setText($("#gallery-note"), unread.length ? `Reading ${unread.length} more recordings…` : counted);
});
