// One recording's card in the overview. Its `followed` faces are those that were analysed, and its `others` only seen.

import { element, formatTime, setText } from "./helpers.js";
import { portrait } from "./portraits.js";
import { state } from "./state.js";

const MAX_OTHERS = 8; // that are shown at first; a slide show has dozens

export const isExcluded = (card) => !card.whyNotInclude || card.usability === "excluded";
export const isBusy = (job) => job !== undefined && !job.failure;
export const faceCount = (card) => card.followed.length + card.others.length;
export const chip = (kind, text = kind) => withUsability(element("span", { className: "chip" }, text), kind);

const isKnown = (value) => value !== null;
const percent = (share) => `${Math.round(100 * share)}%`;
const duration = (seconds) => (seconds < 60 ? `${seconds.toFixed(seconds < 10 ? 1 : 0)} s` : formatTime(seconds, 0));

function withUsability(node, usability) {
  node.dataset.usability = usability;
  return node;
}

function button(properties, action, ...children) {
  const onclick = (event) => {
    event.stopPropagation(); // or the card would open
    action();
  };
  return element("button", { ...properties, onclick }, ...children);
}

function caption({ number, seconds, isPicture }) {
  const parts = [`face ${number}`, isKnown(seconds) && duration(seconds), isPicture && "picture"];
  return parts.filter(Boolean).join(",\n");
}

function figureLines({ figures, isPicked }) {
  const { duration: seconds, tracked_share: tracked, eye_distance: eyes } = figures;
  const { frontal_share: frontal, picture_rate: rate } = figures;
  const lines = [
    isKnown(eyes) && `Eyes ${Math.round(eyes)} px apart`,
    isKnown(frontal) && `Frontal ${percent(frontal)} of the time`,
    isKnown(rate) && `${Math.round(rate)} pictures a second`,
    isKnown(tracked) && `Tracked in ${percent(tracked)} of ${duration(seconds)}`,
    isPicked && "Face picked in the review",
  ];
  return lines.filter(Boolean).map((line) => element("p", {}, line));
}

function followedPart(card, face, note, actions) {
  const facts = element("div", {}, chip(face.usability), ...figureLines(face));
  const part = element("div", { className: "followed" }, facts);
  if (face.hasStill) {
    const still = element("span", {}, portrait(card, face.number, note));
    const properties = { className: "face", disabled: !face.isMeasured, title: "Open its timeline" };
    part.prepend(button(properties, () => actions.open(card, face), still, faceCount(card) > 1 ? caption(face) : ""));
  }
  const notes = element("p", { className: "notes", title: face.message }, face.message);
  return [part, notes];
}

function othersPart(card, note, actions) {
  const otherFace = (face) => {
    const properties = { className: "face", disabled: Boolean(state.study.coder), title: "Follow this face instead" };
    const still = element("span", {}, portrait(card, face.number, note));
    return button(properties, () => actions.pick(card, face.number), still, caption(face));
  };
  const byLikelihood = (one, other) => one.isPicture - other.isPicture || other.seconds - one.seconds;
  const likeliestFirst = card.others.toSorted(byLikelihood);
  const part = element("div", { className: "others" }, ...likeliestFirst.slice(0, MAX_OTHERS).map(otherFace));
  const rest = likeliestFirst.slice(MAX_OTHERS);
  const more = button({}, () => more.replaceWith(...rest.map(otherFace)), `${rest.length} more`);
  if (rest.length) part.append(more);
  return part;
}

/** `actions` has the functions `open`, `pick` and `exclude`, each of which is given the card. */
export function cardElement(card, actions) {
  const heading = element("div", { className: "heading" }, element("h2", {}, card.name));
  if (faceCount(card) > 1) heading.append(chip("several", `${faceCount(card)} faces`));
  const exclusion = button({}, () => actions.exclude(card), isExcluded(card) ? "Take back" : "Exclude");
  if (!state.study.coder) heading.append(exclusion);

  const note = element("p", { className: "soft" });
  const node = element(
    "article",
    { className: "recording", tabIndex: 0, ariaLabel: card.name, onclick: () => actions.open(card) },
    heading,
    ...card.followed.flatMap((face) => followedPart(card, face, note, actions)),
    othersPart(card, note, actions),
    note,
    element("div", { className: "job" }),
  );
  node.classList.toggle("opens", card.followed.some(({ isMeasured }) => isMeasured));
  node.classList.toggle("has-several", faceCount(card) > 1);
  return withUsability(node, card.usability);
}

/** `job` is the pick or exclusion that is under way for the card or has failed, if there is one. */
export function showJob(node, job) {
  const line = node.querySelector(".job");
  node.ariaBusy = isBusy(job);
  line.classList.toggle("failed", Boolean(job?.failure));
  if (!isBusy(job)) return setText(line, job ? `${job.title} failed, and nothing has changed: ${job.failure}` : "");
  if (!line.querySelector("progress")) line.replaceChildren(element("span"), element("progress"));
  setText(line.firstChild, `${job.title}: ${job.stage}, ${formatTime(job.seconds, 0)}`);
}
