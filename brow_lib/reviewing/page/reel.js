// A face's frames, fetched a few at a time. The server decodes them, so each is exactly the frame that was measured.

import { ask, unpack } from "./api.js";
import { rowAt, SAME_TIME } from "./time.js";

const BATCH = 10; // frames
const KEPT = 30; // batches

/** Gives the frame an `image` that is ready to be drawn, if it has a picture. */
async function decoded({ picture, ...frame }) {
  if (!picture) return frame;
  const image = Object.assign(new Image(), { src: picture });
  await image.decode();
  return { ...frame, image };
}

export class Reel {
  #batches = new Map();
  #wanted = [];
  #isFetching = false;

  static async open(id) {
    const { times, names, note } = await ask(`${id}/reel`);
    return Object.assign(new Reel(), { id, names, note, times: unpack(times, Float64Array) });
  }

  rowAt(time) {
    return rowAt(this.times, time + Math.min(SAME_TIME, this.step / 2));
  }

  /** The mean time between frames. */
  get step() {
    return this.times.length > 1 ? (this.times.at(-1) - this.times[0]) / (this.times.length - 1) : 1 / 30;
  }

  frame(row, isClose) {
    return this.#batches.get(this.#path(row, isClose))?.[row % BATCH];
  }

  /** Fetch this row and the batches `ahead` of it, in place of whatever was wanted before. */
  async want(row, isClose, ahead, onArrival) {
    const rows = Array.from({ length: 1 + ahead }, (_, index) => row + index * BATCH);
    this.#wanted = rows.filter((own) => own < this.times.length).map((own) => this.#path(own, isClose));
    if (this.#isFetching) return;
    this.#isFetching = true; // one at a time, so that the decoder only goes forwards
    try {
      for (let path; (path = this.#wanted.find((own) => !this.#batches.has(own))); onArrival()) {
        this.#batches.set(path, await Promise.all((await ask(path)).frames.map(decoded)));
        if (this.#batches.size > KEPT) this.#batches.delete(this.#batches.keys().next().value);
      }
    } finally {
      this.#isFetching = false;
    }
  }

  #path(row, isClose) {
    return `${this.id}/frames/${row - (row % BATCH)}/${BATCH}${isClose ? "?close" : ""}`;
  }
}
