// Whatever the coder does, with a key or with the pointer, runs in turn. Otherwise a key that is pressed while another
// recording opens, or while a frame is on its way, would act on what was shown before.

import { showError, state, update } from "./state.js";

let queue = Promise.resolve();

export function enqueue(command) {
  const run = () => {
    if (state.hint) update({ hint: "" });
    return command();
  };
  queue = queue.then(run).catch(showError);
}

/** Resolves once all that has been asked for so far is done. */
export const whenIdle = () => queue;
