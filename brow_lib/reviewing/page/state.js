// What the page is showing. Whoever changes it calls `update`, and every view then draws itself from it.

export const state = {
  study: null, // its name, faces and actions, and the second coder if this is one
  counts: {}, // by face, the events in the tables
  face: null, // the one that is open: its id, coding, span, gaps, scores and reel
  selected: null, // a mark of that face
  filter: "", // the action whose events alone are gone through
  view: "timeline",
  scope: "face", // whose events the gallery shows
  hasFewLanes: false, // only those with events
  showsPoints: true,
  isClose: false,
  hasSound: true,
  speed: 1,
  alert: "", // it stays until it is dismissed, so that a refused edit is never missed
  hint: "",
  isStopped: false, // the server no longer answers
  isRefreshing: false, // the tables are behind the marks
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

export function actionLabel(code) {
  const { name } = state.study.actions.find((action) => action.code === code);
  return name.includes(code) ? name : `${code} ${name}`;
}

export function faceLabel({ name, face, hasCompany }) {
  return hasCompany ? `${name}, face ${face}` : name;
}
