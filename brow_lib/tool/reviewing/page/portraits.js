// The overview's stills. Each is fetched when it comes near the screen, and is kept only in the page's memory.

import { drawStill } from "./gallery.js";
import { $, element, request, setText } from "./helpers.js";
import { showError } from "./state.js";

const AT_ONCE = 2; // requests; more would only hold up a recording that is opened meanwhile

const pending = new Set(); // images near the screen that are still blank
let fetching = 0;

const observer = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      if (isIntersecting) pending.add(target);
      else pending.delete(target);
    }
    for (let free = AT_ONCE - fetching; free > 0; free--) loadPending();
  },
  { root: $("#cards"), rootMargin: "50% 0px" },
);

/** An image of a recording's face. If there is no picture of it, the element `note` says why. */
export function portrait(card, number, note) {
  const image = element("img", { alt: `Face ${number}` });
  image.load = () => loadStill(image, `recordings/${card.id}/faces/${number}`, note);
  observer.observe(image);
  return image;
}

export function forgetPortraits(parent) {
  for (const image of parent.querySelectorAll("img")) {
    observer.unobserve(image);
    pending.delete(image);
  }
}

export async function loadStill(image, path, note) {
  const still = await request(path);
  if (still.note) setText(note, `No picture: ${still.note}`);
  const src = still.picture ?? (still.names?.length && drawStill(still));
  if (src) image.src = src;
  else image.className = "lacking";
}

async function loadPending() {
  fetching++;
  for (const image of pending) {
    pending.delete(image);
    observer.unobserve(image);
    await image.load().catch((error) => {
      image.className = "lacking";
      showError(error);
    });
  }
  fetching--;
}
