// The gallery and its stills. A still is a small close-up of the neutral face or of an event's apex.
// Stills are fetched only when they scroll into view.

import { $, columnCount, element, formatTime, request, setText } from "./helpers.js";
import { codingOf, codings, isUnchecked } from "./marks.js";
import { listEvents, select, selectedIndex } from "./navigation.js";
import { drawFrame } from "./player.js";
import { enqueue } from "./queue.js";
import { faceLabel, onUpdate, showError, state, update } from "./state.js";
import { noteCardShown } from "./watching.js";

const MAX_CACHED_STILLS = 400;
const MIN_SHARE_IN_SIGHT = 0.8;

const stillCache = new Map();
const pendingImages = new Set(); // visible images that are still blank
let isFetching = false;

const observer = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (isIntersecting) pendingImages.add(target);
    else pendingImages.delete(target);
  }
  loadStills();
});

/** Two figures: neutral face and apex. If the baseline is from the person's other recordings, the start stands in. */
export function neutralAndApex(coding, mark) {
  const before = coding.rest === null ? ["start", mark.start] : ["rest", coding.rest];
  return [before, ["apex", coding.apexOf(mark)]].map(([caption, time]) => {
    const image = element("img", { alt: `The face at ${caption}` });
    image.dataset.path = `${coding.id}/still/${time.toFixed(4)}?${coding.analysis.slice(0, 8)}`;
    observer.observe(image);
    return element("figure", {}, image, element("figcaption", {}, caption));
  });
}

async function loadStills() {
  if (isFetching) return;
  isFetching = true;
  try {
    for (const image of pendingImages) {
      pendingImages.delete(image);
      const still = image.isConnected && (await stillAt(image.dataset.path));
      observer.unobserve(image); // only now, so that one that failed is tried again when it next comes into sight
      if (!still) continue;
      image.src = still.src;
      image.dataset.frame = still.number;
    }
  } catch (error) {
    showError(error);
  } finally {
    isFetching = false;
  }
}

async function stillAt(path) {
  if (!stillCache.has(path)) {
    const still = await request(path);
    stillCache.set(path, still.size && { number: still.number, src: still.picture ?? drawStill(still) });
  }
  if (stillCache.size > MAX_CACHED_STILLS) stillCache.delete(stillCache.keys().next().value);
  return stillCache.get(path);
}

export function drawStill(still) {
  const [width, height] = still.size;
  const canvas = element("canvas", { width, height });
  drawFrame({ context: canvas.getContext("2d"), width, height }, still, still.names);
  return canvas.toDataURL();
}

// The gallery shows all events of one action side by side, the lowest score first.

const LOAD_BATCH_SIZE = 25; // how many recordings are loaded between redraws

const gallery = $("#gallery");
let cards = new Map();
let highlighted = null;
let isLoading = false;

export const cardsPerRow = () => columnCount(gallery);

/** The gallery needs an action. The default is the chosen one, the selected event's, or else the first event's. */
export function showGallery() {
  const action = state.filter || (state.selected ?? state.face.coding.marks[0])?.action || state.study.actions[0].code;
  update({ view: "gallery", galleryAction: action, selected: null });
}

function unloadedFaces() {
  const hasAction = (id) => state.counts[id]?.actions[state.galleryAction];
  return state.scope === "study" ? state.study.faces.filter(({ id }) => hasAction(id) && !codings.has(id)) : [];
}

async function loadBatch(faces) {
  isLoading = true;
  for (const { id } of faces.slice(0, LOAD_BATCH_SIZE)) {
    await codingOf(id).catch((error) => {
      delete state.counts[id];
      showError(error);
    });
  }
  isLoading = false;
  update();
}

// A card has been shown once both of its stills are drawn while they are in sight.

const stillsInSight = new WeakSet();
const sightObserver = new IntersectionObserver(
  (changes) => {
    for (const { target, intersectionRatio } of changes) {
      if (intersectionRatio >= MIN_SHARE_IN_SIGHT) stillsInSight.add(target);
      else stillsInSight.delete(target);
      target.noteIfShown();
    }
  },
  { threshold: MIN_SHARE_IN_SIGHT },
);

function watchStills(stills, { coding, mark }) {
  const images = [...stills.querySelectorAll("img")];
  const isShown = () => stillsInSight.has(stills) && images.every((image) => image.naturalWidth > 0);
  stills.noteIfShown = () => requestAnimationFrame(() => isShown() && noteCardShown(coding, mark));
  for (const image of images) image.onload = stills.noteIfShown;
  sightObserver.observe(stills);
}

function makeCard({ coding, mark }) {
  const stills = element("div", { className: "stills" }, ...neutralAndApex(coding, mark));
  watchStills(stills, { coding, mark });
  const caption = element("p", {}, element("span"), element("span", { className: "soft" }));
  return element("div", { className: "card" }, stills, caption);
}

function describe(card, { coding, mark, score }, names) {
  const [where, status] = card.lastChild.children;
  const side = mark.side && mark.side !== "both" ? `, ${mark.side}` : "";
  setText(where, `${state.scope === "study" ? `${names.get(coding.id)} ` : ""}${formatTime(mark.start)}${side}`);
  setText(status, isUnchecked(mark) && score <= 1 ? `score ${score.toFixed(2)}` : mark.origin);
  card.dataset.origin = mark.origin;
  card.onclick = () => enqueue(() => select({ coding, mark }));
}

onUpdate(() => {
  if (state.view !== "gallery" || !state.face) return;
  const unloaded = unloadedFaces();
  if (unloaded.length && !isLoading) loadBatch(unloaded);

  const items = listEvents();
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
  if (shown.length !== gallery.children.length || shown.some((card, index) => card !== gallery.children[index])) {
    gallery.replaceChildren(...shown);
  }
  const selectedCard = shown[selectedIndex(items)];
  if (selectedCard !== highlighted) {
    highlighted?.removeAttribute("aria-current");
    selectedCard?.setAttribute("aria-current", "true");
    selectedCard?.scrollIntoView({ block: "nearest" });
    highlighted = selectedCard;
  }
  const order = state.study.coder ? "" : ", the least sure first";
  const counted = `${items.length} event${items.length === 1 ? "" : "s"}${items.length > 1 ? order : ""}`;
  setText($("#gallery-note"), unloaded.length ? `Reading ${unloaded.length} more recordings…` : counted);
});
