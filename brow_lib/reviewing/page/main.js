// The entry point: loads the study and opens its first face.

import "./commands.js";
import { request } from "./helpers.js";
import { isSaving } from "./marks.js";
import { openFace, pollForChanges } from "./navigation.js";
import { setUpPanels } from "./panels.js";
import { showError, state, update } from "./state.js";

addEventListener("beforeunload", (event) => isSaving() && event.preventDefault());

state.study = await request("study");
for (const faces of Map.groupBy(state.study.faces, (face) => face.name).values()) {
  for (const face of faces) face.hasOtherFaces = faces.length > 1 || face.face > 1;
}
setUpPanels();
update();

const usable = state.study.faces.filter((face) => !face.failure);
const first = usable.find(({ id }) => `#${id}` === location.hash) ?? usable[0];
if (first) await openFace(first.id).catch(showError);
else update({ alert: "No recording of this study could be analysed. Its report says why." });

pollForChanges();
request("counts").then((counts) => update({ counts }), showError);
