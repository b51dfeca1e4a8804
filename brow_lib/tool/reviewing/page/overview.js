// The overview: a card for each recording, on which to see that the right person was measured in usable footage.

import { cardElement, chip, faceCount, isBusy, isExcluded, showJob } from "./cards.js";
import { forgetEdits } from "./edits.js";
import { $, columnCount, element, request, setText } from "./helpers.js";
import { codings } from "./marks.js";
import { openFace } from "./navigation.js";
import { forgetPortraits } from "./portraits.js";
import { enqueue } from "./queue.js";
import { askToExclude, askToPick, takeExclusionBack } from "./screening.js";
import { InvalidEditError, onUpdate, setFaces, showError, state, update } from "./state.js";

const POLL_INTERVAL = 2000; // milliseconds
const BUSY_POLL_INTERVAL = 400;
const KINDS = ["good", "fair", "poor", "failed", "excluded", "unrated", "several"];

const grid = $("#cards");
let listing = { version: "", cards: [], jobs: {} };
let nodes = new Map(); // by card id
let shownKind = ""; // "" for all
let fetched = Promise.resolve();

const isOfKind = (card, kind) => (kind === "several" ? faceCount(card) > 1 : !kind || card.usability === kind);
const visibleNodes = () => [...nodes.values()].filter((node) => !node.hidden);

// What is done on a card.

function onCard(action) {
  return (card, ...rest) =>
    enqueue(() => {
      if (isBusy(listing.jobs[card.id])) throw new InvalidEditError(`${card.name} is being changed. Wait a moment.`);
      return action(card, ...rest);
    });
}

async function changing(asking) {
  if (state.study.coder) throw new InvalidEditError("A second coder can neither pick a face nor exclude a recording.");
  await asking();
  await refresh();
}

function reasonsSoFar() {
  const excluded = listing.cards.flatMap((card) => card.followed).filter((face) => face.usability === "excluded");
  return [...new Set(excluded.map((face) => face.message))];
}

const ACTIONS = {
  open: onCard((card, face = card.followed.find(({ isMeasured }) => isMeasured)) => {
    if (!face) throw new InvalidEditError(`${card.name} has no results to show.`);
    return openFace(face.id);
  }),
  pick: onCard((card, number) => changing(() => askToPick(card, number))),
  exclude: onCard((card) =>
    changing(() => (isExcluded(card) ? takeExclusionBack(card) : askToExclude(card, reasonsSoFar()))),
  ),
};

export function toggleOverview() {
  if (!state.isOverview) update({ isOverview: true });
  else if (state.face) update({ isOverview: false });
}

// Drawing. A card that has not changed keeps its element, and so its stills and the focus.

function drawCards() {
  const before = nodes;
  const focused = document.activeElement.closest(".recording")?.card.id;
  nodes = new Map();
  for (const card of listing.cards) {
    const isSame = JSON.stringify(before.get(card.id)?.card) === JSON.stringify(card);
    nodes.set(card.id, isSame ? before.get(card.id) : Object.assign(cardElement(card, ACTIONS), { card }));
  }
  for (const [id, node] of before) {
    if (nodes.get(id) === node) continue;
    forgetPortraits(node);
    node.remove();
  }
  let next = grid.firstChild;
  for (const node of nodes.values()) {
    if (node === next) next = node.nextSibling;
    else grid.insertBefore(node, next);
  }
  filterCards();
  if (focused && nodes.get(focused) !== before.get(focused)) nodes.get(focused)?.focus({ preventScroll: true });
}

function filterCards() {
  const typed = $("#card-search").value.trim().toLowerCase();
  const countOf = (kind) => listing.cards.filter((card) => isOfKind(card, kind)).length;
  if (!countOf(shownKind)) shownKind = "";
  for (const node of nodes.values()) {
    const texts = [node.card.name, ...node.card.followed.map((face) => face.message)];
    node.hidden = !isOfKind(node.card, shownKind) || !texts.some((text) => text.toLowerCase().includes(typed));
  }
  for (const button of $("#kinds").children) {
    button.hidden = !countOf(button.value);
    button.ariaPressed = button.value === shownKind;
    setText(button.firstChild, `${countOf(button.value)} `);
  }
  const advice = state.study.coder ? "" : " Click a smaller face to follow that one instead.";
  setText($("#overview-note"), visibleNodes().length ? `Click a card to open it.${advice}` : "No recording matches.");
}

for (const kind of ["", ...KINDS]) {
  const onclick = () => {
    shownKind = kind === shownKind ? "" : kind;
    filterCards();
  };
  const label = kind ? chip(kind, kind === "several" ? "several faces" : kind) : "in all";
  $("#kinds").append(element("button", { value: kind, hidden: true, onclick }, element("b"), label));
}
$("#card-search").oninput = filterCards;

let wasShown = true;
onUpdate(() => {
  const isBack = state.isOverview && !wasShown;
  wasShown = state.isOverview;
  if (!isBack) return;
  // Later, since a card cannot take the focus before it is drawn and shown.
  const focusOpenFace = () => visibleNodes().find(({ card }) => card.name === state.face?.name)?.focus();
  (nodes.size ? Promise.resolve() : refresh()).then(focusOpenFace, showError);
});

// Keeping up with the study, which picks, exclusions, runs and other tabs change.

/** One at a time, so that an older answer never replaces a newer one. */
function refresh() {
  fetched = fetched.then(fetchListing, fetchListing);
  return fetched;
}

async function fetchListing() {
  const { version, cards, jobs } = await request(`recordings?known=${listing.version}`);
  if (cards) await takeInFaces(cards);
  for (const [id, job] of Object.entries(jobs)) {
    const name = nodes.get(id)?.card.name;
    if (job.failure && isBusy(listing.jobs[id])) update({ alert: `${name}: ${job.failure}. Nothing has changed.` });
  }
  listing = { version, cards: cards ?? listing.cards, jobs };
  if (cards) drawCards();
  for (const [id, node] of nodes) showJob(node, jobs[id]);
}

/** The rest of the page lets go of faces that have left the tables, and learns of those that have come. */
async function takeInFaces(cards) {
  const now = cards.flatMap((card) => card.followed).map(({ id, isMeasured }) => [id, isMeasured]);
  const known = state.study.faces.map(({ id, failure }) => [id, !failure]);
  if (String(now) === String(known)) return;
  const [{ faces }, counts] = await Promise.all([request("study"), request("counts")]);
  const isGone = (id) => !faces.some((face) => face.id === id && !face.failure);
  for (const [id, coding] of codings) {
    if (!isGone(id)) continue;
    codings.delete(id);
    forgetEdits(coding);
  }
  setFaces(faces);
  if (state.face && isGone(state.face.id)) update({ face: null, selected: null, passage: null, isOverview: true });
  update({ counts });
}

export async function watchStudy() {
  const isAnyBusy = () => !state.isStopped && Object.values(listing.jobs).some(isBusy);
  let lastError = "";
  let lastTime = -Infinity;
  for (;;) {
    const isDue = state.isOverview && !document.hidden && performance.now() - lastTime > POLL_INTERVAL;
    if (isDue || isAnyBusy()) {
      try {
        await refresh();
        lastError = "";
      } catch (error) {
        if (error.message !== lastError) showError(error);
        lastError = error.message;
      }
      lastTime = performance.now();
    }
    await new Promise((resume) => setTimeout(resume, BUSY_POLL_INTERVAL));
  }
}

// The overview's own keys.

function moveFocus(from, key) {
  const visible = visibleNodes();
  const perRow = columnCount(grid);
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow }[key];
  visible[from ? visible.indexOf(from) + step : 0]?.focus();
}

function actionOfKey({ key, target, repeat }) {
  const node = target.closest(".recording");
  if (key.startsWith("Arrow")) return () => moveFocus(node, key);
  if (repeat) return null;
  if (key === "Enter" && !target.matches("button")) return () => (node ?? visibleNodes()[0])?.click();
  if (node && key.toLowerCase() === "x") return () => ACTIONS.exclude(node.card);
  if (node?.card.others.some(({ number }) => String(number) === key)) return () => ACTIONS.pick(node.card, Number(key));
  return null;
}

document.addEventListener("keydown", (event) => {
  const isElsewhere = !state.isOverview || $("dialog[open]") || event.target.closest("input, dialog");
  if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = actionOfKey(event);
  if (!action) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  action();
});
