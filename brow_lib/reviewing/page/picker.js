// Choosing an action by typing its number or part of its name.

import { $, element } from "./dom.js";
import { actionLabel, state } from "./state.js";

const [dialog, input, list] = ["#picker", "#picker input", "#picker div"].map($);
let settle = () => {};
let usual = ""; // the last one chosen comes first, since a coder often marks one action throughout

/** Resolves to an action's code, or to "" if the coder chose none. */
export function pickAction() {
  input.value = "";
  listMatches();
  dialog.showModal();
  return new Promise((resolve) => (settle = resolve));
}

function choose(code) {
  usual = code;
  settle(code);
  dialog.close();
}

function listMatches() {
  const typed = input.value.trim().toLowerCase();
  const codes = state.study.actions.map(({ code }) => code);
  const matches = codes.filter((code) => `${code} ${actionLabel(code)}`.toLowerCase().includes(typed));
  const isBest = (code) =>
    typed ? [typed, `au${typed}`].includes(code.toLowerCase()) : code === (state.filter || usual);
  matches.sort((one, other) => isBest(other) - isBest(one));
  list.replaceChildren(...matches.map((code) => element("button", { onclick: () => choose(code) }, actionLabel(code))));
}

input.addEventListener("input", listMatches);
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  event.stopPropagation();
  list.firstChild?.click();
});
dialog.addEventListener("close", () => dialog.open || settle(""));
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
