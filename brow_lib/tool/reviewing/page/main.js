// The entry point: loads the study and opens its first face.

import "./commands.js";
import { countSample, showPassage } from "./checking.js";
import { request } from "./helpers.js";
import { isSaving } from "./marks.js";
import { openFace, pollForChanges } from "./navigation.js";
import { setUpPanels } from "./panels.js";
import { onUpdate, passageInHand, showError, state, update } from "./state.js";

addEventListener("beforeunload", (event) => isSaving() && event.preventDefault());

state.study = await request("study");
for (const faces of Map.groupBy(state.study.faces, (face) => face.name).values()) {
  for (const face of faces) face.hasOtherFaces = faces.length > 1 || face.face > 1;
}
setUpPanels();

// The address keeps what is shown, so that a reload returns to it.
const kept = new URLSearchParams(location.hash.slice(1));
const keptAction = (name) => state.study.actions.find(({ code }) => code === kept.get(name))?.code ?? "";
Object.assign(state, { filter: keptAction("filter"), galleryAction: keptAction("gallery") });
if (state.galleryAction && kept.get("view") === "gallery") state.view = "gallery";
if (kept.get("scope") === "study") state.scope = "study";
onUpdate(() => {
  const { face, view, filter, galleryAction: gallery, scope } = state;
  const passage = passageInHand() ? `${state.passage.start} ${state.passage.end}` : "";
  const hash = face && `#${new URLSearchParams({ face: face.id, view, filter, gallery, scope, passage })}`;
  if (hash && hash !== location.hash) history.replaceState(null, "", hash);
});
update();

const usable = state.study.faces.filter((face) => !face.failure);
const first = usable.find(({ id }) => id === kept.get("face")) ?? usable[0];
if (first) await openFace(first.id).catch(showError);
else update({ alert: "No recording of this study could be analysed. Its report says why." });

const [start, end] = (kept.get("passage") ?? "").split(" ").map(Number);
if (first?.id === kept.get("face") && start < end && state.view === "timeline") {
  await showPassage({ id: first.id, start, end }).then(countSample).catch(showError);
}

pollForChanges();
request("counts").then((counts) => update({ counts }), showError);
