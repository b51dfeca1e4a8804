// Small close-ups of the resting face and of an event's apex. They are fetched only when they come into sight.

import { ask } from "./api.js";
import { element } from "./dom.js";
import { report } from "./faces.js";
import { drawFrame } from "./portrait.js";

const KEPT = 400;

const fetched = new Map();
const inSight = new Set(); // images that are still blank
let isFetching = false;

const watcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (isIntersecting) inSight.add(target);
    else inSight.delete(target);
  }
  fill();
});

/** Two figures. Where the rest is the person's, from other recordings, the event's own start stands in. */
export function restAndApex(coding, mark) {
  const before = coding.rest === null ? ["start", mark.start] : ["rest", coding.rest];
  return [before, ["apex", coding.apexOf(mark)]].map(([caption, time]) => {
    const image = element("img", { alt: `The face at ${caption}` });
    image.dataset.path = `${coding.id}/still/${time.toFixed(4)}?${coding.analysis.slice(0, 8)}`;
    watcher.observe(image);
    return element("figure", {}, image, element("figcaption", {}, caption));
  });
}

async function fill() {
  if (isFetching) return;
  isFetching = true;
  try {
    for (const image of inSight) {
      inSight.delete(image);
      watcher.unobserve(image);
      const still = image.isConnected && (await stillAt(image.dataset.path));
      if (!still) continue;
      image.src = still.src;
      image.dataset.frame = still.number;
    }
  } catch (error) {
    report(error);
  } finally {
    isFetching = false;
  }
}

async function stillAt(path) {
  if (!fetched.has(path)) {
    const still = await ask(path);
    fetched.set(path, still.size && { number: still.number, src: still.picture ?? drawn(still) });
  }
  if (fetched.size > KEPT) fetched.delete(fetched.keys().next().value);
  return fetched.get(path);
}

function drawn(still) {
  const [width, height] = still.size;
  const canvas = element("canvas", { width, height });
  drawFrame({ pen: canvas.getContext("2d"), width, height }, still, still.names);
  return canvas.toDataURL();
}
