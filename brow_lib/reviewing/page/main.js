import { ask } from "./api.js";
import { isSaving } from "./coding.js";
import "./commands.js";
import { keepChecking, openFace, report } from "./faces.js";
import { setUpPanels } from "./panels.js";
import "./pointer.js";
import { state, update } from "./state.js";

addEventListener("beforeunload", (event) => isSaving() && event.preventDefault());

state.study = await ask("study");
for (const faces of Map.groupBy(state.study.faces, (face) => face.name).values()) {
  for (const face of faces) face.hasCompany = faces.length > 1 || face.face > 1;
}
setUpPanels();
update();

const usable = state.study.faces.filter((face) => !face.failure);
const first = usable.find(({ id }) => `#${id}` === location.hash) ?? usable[0];
if (first) await openFace(first.id).catch(report);
else update({ alert: "No recording of this study could be analysed. Its report says why." });

keepChecking();
ask("counts").then((counts) => update({ counts }), report);
