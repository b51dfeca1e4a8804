// What the page shows. Code that changes the state calls `update`, and every view then redraws itself from it.
// A "face" is one tracked face in one recording. A "second coder" codes blind, without scores or others' marks.

import { UnreachableError } from "./helpers.js";

export const state = {
  study: null, // its name, faces and actions, and `coder`, the name of the second coder if one is at work
  counts: {}, // by face id, how many events the tables have
  face: null, // the open face: its id, coding, time span, gaps in tracking, scores and frames
  selected: null, // a mark of the open face
  filter: "", // the action that the coder has chosen to go through and to check, or "" for all. Nothing else sets it
  galleryAction: "",
  sample: null, // how many of the random sample's passages and seconds there are, and how many are done
  passage: null, // { id, start, end }, while the coder is led through the random sample
  isOverview: true, // the cards of all recordings are shown, in place of the open face's view
  view: "timeline",
  scope: "face", // whether the gallery shows the events of the open "face" or of the whole "study"
  hasFewLanes: false, // the timeline shows only the actions that have events
  showsPoints: true,
  isCloseUp: false,
  hasSound: true,
  speed: 1,
  alert: "", // this message stays until it is dismissed, so that a refused edit is never missed
  hint: "",
  isStopped: false, // the server no longer answers
  isRefreshing: false, // the server has yet to bring the tables up to date with the marks
  tablesTrouble: "",
};

const views = [];

export function onUpdate(draw) {
  views.push(draw);
}

export function update(changes = {}) {
  Object.assign(state, changes);
  if (state.study) for (const draw of views) draw();
}

/** The action whose events are listed, or "" for all. */
export const listedAction = () => (state.view === "gallery" ? state.galleryAction : state.filter);

export const passageInHand = () => (state.passage?.id === state.face?.id ? state.passage : null);

export function setFaces(faces) {
  for (const ofRecording of Map.groupBy(faces, (face) => face.name).values()) {
    for (const face of ofRecording) face.hasOtherFaces = ofRecording.length > 1 || face.face > 1;
  }
  state.study.faces = faces;
}

export function actionLabel(code) {
  const name = state.study.actions.find((action) => action.code === code)?.name ?? "";
  return name.includes(code) ? name : `${code} ${name}`.trim();
}

/** Adds any codes of a coder's own to the study's actions. */
export function learnCodes(codes) {
  const { actions } = state.study;
  for (const code of codes) {
    if (!actions.some((action) => action.code === code)) actions.push({ code, name: "", isOwn: true });
  }
}

export function forgetCodes(codes) {
  state.study.actions = state.study.actions.filter(({ code }) => !codes.includes(code) || code === state.filter);
}

export function faceLabel({ name, face, hasOtherFaces }) {
  return hasOtherFaces ? `${name}, face ${face}` : name;
}

/** The coder asked for an edit that cannot be made. The message is shown only until their next key press. */
export class InvalidEditError extends Error {}

export function showError(error) {
  if (error instanceof InvalidEditError) update({ hint: error.message });
  else if (!(error instanceof UnreachableError)) update({ alert: error.message });
  else if (!state.isStopped) update({ alert: error.message, isStopped: true });
}
