// The entry point: loads the study, and shows its overview or the face that the address names.

import "./commands.js";
import { countSample, showPassage } from "./checking.js";
import { request } from "./helpers.js";
import { isSaving } from "./marks.js";
import { openFace, pollForChanges } from "./navigation.js";
import { watchStudy } from "./overview.js";
import { setUpPanels } from "./panels.js";
import { onUpdate, passageInHand, setFaces, showError, state, update } from "./state.js";

addEventListener("beforeunload", (event) => isSaving() && event.preventDefault());

state.study = await request("study");
setFaces(state.study.faces);
setUpPanels();

// The address keeps what is shown, so that a reload returns to it.
const kept = new URLSearchParams(location.hash.slice(1));
const keptAction = (name) => state.study.actions.find(({ code }) => code === kept.get(name))?.code ?? "";
Object.assign(state, { filter: keptAction("filter"), galleryAction: keptAction("gallery") });
if (state.galleryAction && kept.get("view") === "gallery") state.view = "gallery";
if (kept.get("scope") === "study") state.scope = "study";
const first = state.study.faces.find(({ id, failure }) => id === kept.get("face") && !failure);
state.isOverview = !first;
onUpdate(() => {
  if (state.isOverview && location.hash) history.replaceState(null, "", location.pathname);
  if (state.isOverview) return;
  const { face, view, filter, galleryAction: gallery, scope } = state;
  const passage = passageInHand() ? `${state.passage.start} ${state.passage.end}` : "";
  const hash = face && `#${new URLSearchParams({ face: face.id, view, filter, gallery, scope, passage })}`;
  if (hash && hash !== location.hash) history.replaceState(null, "", hash);
});
update();

if (first) await openFace(first.id).catch(showError);

const [start, end] = (kept.get("passage") ?? "").split(" ").map(Number);
if (first && start < end && state.view === "timeline") {
  await showPassage({ id: first.id, start, end }).then(countSample).catch(showError);
}

pollForChanges();
watchStudy();
request("counts").then((counts) => update({ counts }), showError);
