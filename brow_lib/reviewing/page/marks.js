// A mark is { action, start, end, side, phases, origin }, where each phase is [name, start, end].

import { clamp, SAME_TIME } from "./time.js";

export const isUnchecked = (mark) => mark.origin === "automatic";
export const isRejected = (mark) => mark.origin === "rejected";
export const inOrder = (one, other) => one.start - other.start || one.action.localeCompare(other.action);

/** Whether they are one event, before and after it was saved. */
export function isSame(one, other) {
  return other != null && one.action === other.action && Math.abs(one.start - other.start) < SAME_TIME;
}

export function overlaps(one, other) {
  return one.action === other.action && one.start < other.end - SAME_TIME && other.start < one.end - SAME_TIME;
}

/** The start, the turns between its phases, and the end. */
export function boundaries(mark, phases) {
  return [mark.start, ...phases.slice(1).map(([, start]) => start), mark.end];
}

/** With other ends. The outer phases follow them, and any that are left outside go. */
export function withEnds(mark, start, end) {
  const inside = mark.phases.filter(([, from, to]) => to > start + SAME_TIME && from < end - SAME_TIME);
  const phases = inside.map(([name, from, to], index) => [
    name,
    index === 0 ? start : from,
    index === inside.length - 1 ? end : to,
  ]);
  return { ...mark, start, end, phases };
}

/** With the turn before one of its phases moved, as far as leaves each phase the `shortest` time. */
export function withTurn(mark, phases, index, time, shortest) {
  const bounds = boundaries(mark, phases);
  const [low, high] = [bounds[index - 1] + shortest, bounds[index + 1] - shortest];
  if (low <= high) bounds[index] = clamp(time, low, high);
  return { ...mark, phases: phases.map(([name], own) => [name, bounds[own], bounds[own + 1]]) };
}
