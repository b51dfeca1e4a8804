// What the coder has been shown: the time that was played or stepped through, and the gallery's loaded cards.
// Only that can be checked, accepted or rejected. It is kept for each coding, until the page is loaded again.

import { joinedSpans, spansWithout } from "./helpers.js";

const watched = new Map(); // by coding, a list of spans, which is replaced and never changed
const cardTimes = new WeakMap(); // by coding and card, when it was first in sight

const cardKey = ({ action, start }) => `${action} ${start.toFixed(3)}`;

export const watchedIn = (coding) => watched.get(coding) ?? [];

export function noteWatched(coding, span) {
  watched.set(coding, joinedSpans([...watchedIn(coding), span]));
}

export function forgetWatched(coding, spans) {
  watched.set(coding, spansWithout(watchedIn(coding), spans));
}

export function noteCardShown(coding, mark) {
  if (!cardTimes.has(coding)) cardTimes.set(coding, new Map());
  if (!cardTimes.get(coding).has(cardKey(mark))) cardTimes.get(coding).set(cardKey(mark), performance.now());
}

/** What has been shown by now. A key takes this when it is pressed, since its command may have to wait its turn. */
export function shownSoFar() {
  const [spans, now] = [new Map(watched), performance.now()];
  const timeIn = (coding) => spans.get(coding) ?? [];
  const hasCard = (coding, mark) => cardTimes.get(coding)?.get(cardKey(mark)) < now;
  const hasRise = (coding, mark) => {
    const rise = [Math.max(mark.start, coding.span[0]), Math.min(coding.apexOf(mark), coding.span[1])];
    return timeIn(coding).length > 0 && spansWithout([rise], timeIn(coding)).length === 0;
  };
  return { timeIn, hasEvent: (coding, mark) => hasCard(coding, mark) || hasRise(coding, mark) };
}
