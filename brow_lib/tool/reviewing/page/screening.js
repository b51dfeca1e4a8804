// Picking another face and excluding a recording. Each function resolves once the server has taken it on, or it is off.

import { $, element, request, setText } from "./helpers.js";
import { codings } from "./marks.js";
import { loadStill } from "./portraits.js";
import { InvalidEditError, showError } from "./state.js";

const sentence = (card, refusal) => `${card.name}: ${refusal}.`;

/** Marks that are still on their way are saved first, while their face is in the study. */
async function send(card, what, body) {
  await Promise.all(card.followed.map(({ id }) => codings.get(id)?.saving));
  await request(`recordings/${card.id}/${what}`, body);
}

/** A refusal leaves the dialog open, with its reason. */
async function sendFrom(dialog, ...sent) {
  try {
    await send(...sent);
    dialog.close();
  } catch (error) {
    setText(dialog.querySelector(".refusal"), error.message);
  }
}

function show(dialog, title) {
  setText(dialog.querySelector("h2"), title);
  setText(dialog.querySelector(".refusal"), "");
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
}

export async function askToPick(card, number) {
  const replaceable = card.followed.filter((face) => !face.whyNotReplace);
  if (!replaceable.length) throw new InvalidEditError(sentence(card, card.followed[0].whyNotReplace));
  const dialog = $("#pick");
  const confirm = (face) => {
    const pick = { version: card.version, face: number, inPlaceOf: face.number };
    const onclick = () => sendFrom(dialog, card, "pick", pick);
    return element("button", { className: "confirm", onclick }, `Follow it in place of face ${face.number}`);
  };
  const cancel = element("button", { onclick: () => dialog.close() }, "Cancel");
  $("#pick .choices").replaceChildren(...replaceable.map(confirm), cancel);
  const about = "The recording is analysed again. The other face's marks are kept, and return if you pick it again.";
  const note = element("span");
  $("#pick .about").replaceChildren(about, " ", note);
  const image = element("img", { alt: "The picture, with a box around that face" });
  $("#pick .whole").replaceChildren(image);
  loadStill(image, `recordings/${card.id}/faces/${number}?whole`, note).catch(showError);
  await show(dialog, `Follow face ${number} of ${card.name}?`);
}

/** `reasons` are those given so far. They are offered, since the methods count each wording apart. */
export async function askToExclude(card, reasons) {
  if (card.whyNotExclude) throw new InvalidEditError(sentence(card, card.whyNotExclude));
  const [dialog, input] = [$("#exclude"), $("#exclude input")];
  const confirm = () => {
    if (input.value.trim()) sendFrom(dialog, card, "exclude", { reason: input.value });
    else setText($("#exclude .refusal"), "Give a reason.");
  };
  input.value = "";
  input.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    confirm();
  };
  $("#reasons").replaceChildren(...reasons.map((reason) => new Option(reason)));
  $("#exclude .confirm").onclick = confirm;
  $("#exclude .cancel").onclick = () => dialog.close();
  await show(dialog, `Exclude ${card.name}?`);
}

export async function takeExclusionBack(card) {
  if (card.whyNotInclude) throw new InvalidEditError(sentence(card, card.whyNotInclude));
  await send(card, "include", {});
}
