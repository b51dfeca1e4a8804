// The recording's sound, which follows the playhead.

import { ask, unpack } from "./api.js";
import { state } from "./state.js";

const PASSAGE = 10; // seconds; each is fetched with one more, to play on while the next is started
const MOST_DRIFT = 0.1; // seconds
const KEPT = 6;

const passages = new Map();
let speaker = null;
let playing = null;

export function follow(id, time) {
  const start = Math.floor(time / PASSAGE) * PASSAGE;
  const buffer = passage(id, start);
  if (!buffer) return hush();
  passage(id, start + PASSAGE);
  speaker ??= new AudioContext();
  if (speaker.state !== "running") return void speaker.resume();
  if (playing?.buffer === buffer && Math.abs(speaker.currentTime - playing.zero - time) < MOST_DRIFT) return;
  hush();
  const source = new AudioBufferSourceNode(speaker, { buffer });
  source.connect(speaker.destination);
  source.start(0, time - start);
  playing = { source, buffer, zero: speaker.currentTime - time };
}

export function hush() {
  playing?.source.stop();
  playing = null;
}

/** Null while it is being fetched, or if there is no sound. */
function passage(id, start) {
  const path = `${id}/sound/${start}/${PASSAGE + 1}`;
  if (!passages.has(path)) {
    passages.set(path, null);
    if (passages.size > KEPT) passages.delete(passages.keys().next().value);
    ask(path).then(
      ({ samples }) => samples && passages.set(path, bufferOf(unpack(samples, Int16Array))),
      () => {}, // whatever is wrong is said of the picture
    );
  }
  return passages.get(path);
}

function bufferOf(samples) {
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: state.study.soundRate });
  buffer.copyToChannel(
    Float32Array.from(samples, (sample) => sample / 32768),
    0,
  );
  return buffer;
}
