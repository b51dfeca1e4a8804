// Marks, and saving them. A mark is one event: { action, start, end, side, phases, origin, intensity }.
// Each phase is [name, start, end]. The origin is "automatic" until a coder has checked the event.
// Checked time is a list of passages, each [action, start, end].

import { clamp, joinedSpans, request, spansWithin, spansWithout, TIME_TOLERANCE, UnreachableError } from "./helpers.js";
import { forgetCodes, learnCodes, state, update } from "./state.js";

export const EVERY_ACTION = "";

export const isUnchecked = (mark) => mark.origin === "automatic";
export const isRejected = (mark) => mark.origin === "rejected";
export const byStart = (one, other) => one.start - other.start || one.action.localeCompare(other.action);

/** Whether two marks are the same event. Saving may round the times, so they need not be exactly equal. */
export function isSame(one, other) {
  return other != null && one.action === other.action && Math.abs(one.start - other.start) < TIME_TOLERANCE;
}

export function overlaps(one, other) {
  return (
    one.action === other.action && one.start < other.end - TIME_TOLERANCE && other.start < one.end - TIME_TOLERANCE
  );
}

/** The times of a mark's start, of each change of phase, and of its end. */
export function boundaries(mark, phases) {
  return [mark.start, ...phases.slice(1).map(([, start]) => start), mark.end];
}

/** A copy with a new start and end. The outer phases stretch to them, and phases left outside are dropped. */
export function withEnds(mark, start, end) {
  const inside = mark.phases.filter(([, from, to]) => to > start + TIME_TOLERANCE && from < end - TIME_TOLERANCE);
  const phases = inside.map(([name, from, to], index) => [
    name,
    index === 0 ? start : from,
    index === inside.length - 1 ? end : to,
  ]);
  return { ...mark, start, end, phases };
}

/** A copy in which phase `index` starts at `time`, or as near as leaves it and the one before `shortest` seconds. */
export function withPhaseStart(mark, phases, index, time, shortest) {
  const bounds = boundaries(mark, phases);
  const [low, high] = [bounds[index - 1] + shortest, bounds[index + 1] - shortest];
  if (low <= high) bounds[index] = clamp(time, low, high);
  return { ...mark, phases: phases.map(([name], phase) => [name, bounds[phase], bounds[phase + 1]]) };
}

// A coding is one face's marks. An edit shows at once and is saved in the background; if that fails, it is undone.

export const codings = new Map(); // by face id, the codings that have been loaded

export async function codingOf(id) {
  if (!codings.has(id)) {
    const response = await request(`${id}/marks`);
    if (!codings.has(id)) codings.set(id, new Coding(id, response));
  }
  return codings.get(id);
}

export const isSaving = () => [...codings.values()].some((coding) => coding.unsaved.length > 0);

const keyOf = ({ action, start, end }) => `${action} ${Math.round(start * 1000)} ${Math.round(end * 1000)}`;

class Coding {
  unsaved = []; // edits, each { remove, add } and perhaps { uncheck, check }
  saving = Promise.resolve(); // until there are none
  checked = [];
  #doubts = new Map();
  #doubted = [];
  marks = []; // in order of time, as the coder sees them: with the unsaved edits and the rejected marks

  constructor(id, response) {
    this.id = id;
    this.analysis = response.analysis; // the server refuses edits if a new analysis may have another clock or face
    this.#load(response);
  }

  /** Loads changes made elsewhere, such as in ELAN, unless the coder makes an edit in the meantime. */
  async reload() {
    const before = this.saved;
    const response = await request(`${this.id}/marks`);
    if (this.saved === before && !this.unsaved.length) this.#load(response);
  }

  edit(edit) {
    this.marks = applyEdit(this.marks, edit);
    this.checked = applyChecks(this.checked, edit);
    if (this.unsaved.push(edit) === 1) this.saving = this.#save();
  }

  /** The spans that are checked for this action. "All" are the program's, so that a new code undoes no progress. */
  checkedFor(action) {
    if (action !== EVERY_ACTION) return this.checkedByName(action);
    const each = state.study.actions.filter(({ isOwn }) => !isOwn).map(({ code }) => this.checkedByName(code));
    return each.reduce((common, spans) => spans.flatMap((span) => spansWithin(common, span)));
  }

  /** The spans that were checked under this name, or under that of all actions. */
  checkedByName(action) {
    return joinedSpans(
      this.checked.filter(([name]) => [action, EVERY_ACTION].includes(name)).map(([, ...span]) => span),
    );
  }

  /** The { score, duration } by which the gallery orders an event. They stay as they first were, whatever is edited. */
  doubtOf(mark) {
    if (!this.#doubts.has(keyOf(mark))) {
      const earlier = this.#doubted.find((other) => overlaps(other, mark) && !this.#isAnother(other, mark));
      const doubt = earlier ?? { ...mark, score: this.measuresOf(mark)?.score ?? 2, duration: mark.end - mark.start };
      if (!earlier) this.#doubted.push(doubt);
      this.#doubts.set(keyOf(mark), doubt);
    }
    return this.#doubts.get(keyOf(mark));
  }

  #isAnother(earlier, mark) {
    return !isSame(earlier, mark) && Boolean(this.find(earlier));
  }

  find(mark) {
    return this.marks.find((other) => isSame(other, mark));
  }

  /** The mark's row in the tables, if they have one with its present action, start and end. */
  measuresOf(mark) {
    return this.measures.get(keyOf(mark));
  }

  /** The mark's phases or, if it has none, those that the analysis found within it. */
  phasesOf(mark) {
    const found = mark.phases.length ? null : this.measuresOf(mark);
    if (!found) return mark.phases;
    const bounds = [mark.start, found.apex_start, found.apex_end, mark.end];
    const phases = ["onset", "apex", "offset"].map((name, index) => [name, bounds[index], bounds[index + 1]]);
    return phases.filter(([, start, end]) => end - start > 0.002);
  }

  apexOf(mark) {
    const apexes = this.phasesOf(mark).filter(([name]) => name === "apex");
    const [, start, end] = apexes.sort((a, b) => b[2] - b[1] - (a[2] - a[1]))[0] ?? ["", mark.start, mark.end];
    return (start + end) / 2;
  }

  /** The [start, end] of the free time around `time`, between the action's events other than `except`. */
  freeTimeAt(action, time, except) {
    const others = this.marks.filter((mark) => mark.action === action && !isRejected(mark) && !isSame(mark, except));
    return [
      others.findLast((mark) => mark.start <= time)?.end ?? 0,
      others.find((mark) => mark.start > time)?.start ?? Infinity,
    ];
  }

  get unchecked() {
    return this.marks.filter(isUnchecked).length;
  }

  #load(response) {
    if (response.measures) {
      this.measures = new Map(response.measures.map((row) => [keyOf(row), row]));
      this.measured = response.measured;
      this.rest = response.rest;
      this.span = response.span;
    }
    const isGone = (code) => !response.tiers.includes(code) && this.#isOnlyHere(code);
    forgetCodes((this.saved?.tiers ?? []).filter(isGone));
    learnCodes([...response.tiers, ...this.unsaved.flatMap(({ add }) => add.map(({ action }) => action))]);
    this.saved = response;
    this.checked = this.unsaved.reduce(applyChecks, response.checked);
    this.marks = this.unsaved.reduce(applyEdit, [...response.marks, ...response.rejected].sort(byStart));
  }

  #isOnlyHere(code) {
    const isOwn = state.study.actions.some((action) => action.code === code && action.isOwn);
    const isMarkedIn = (coding) => coding !== this && coding.marks.some((mark) => mark.action === code);
    return isOwn && ![...codings.values()].some(isMarkedIn);
  }

  async #save() {
    try {
      while (this.unsaved.length) {
        const edits = this.unsaved.map(({ remove, add, uncheck, check }) => ({ remove, add, uncheck, check }));
        const answer = await request(`${this.id}/marks`, {
          edits,
          version: this.saved.version,
          analysis: this.analysis,
        });
        const sent = this.unsaved.splice(0, edits.length);
        sent.forEach((edit, index) => (edit.isRefused = Boolean(answer.refused[index])));
        // Later edits and the undo list refer to these objects, so give them the values that the server stored.
        for (const mark of sent.findLast((edit) => !edit.isRefused)?.add ?? []) {
          Object.assign(
            mark,
            answer.marks.find((stored) => isSame(stored, mark)),
          );
        }
        this.#load(answer);
        const reason = answer.refused.find(Boolean);
        update({ isRefreshing: true, ...(reason && { alert: `Not saved: ${reason}. You now see the latest marks.` }) });
      }
    } catch (error) {
      const lost = this.unsaved.splice(0);
      for (const edit of lost) edit.isRefused = true;
      this.#load(this.saved);
      const alert = `Your last ${lost.length === 1 ? "change" : `${lost.length} changes`} may not be saved. ${error.message}`;
      update({ alert, isStopped: state.isStopped || error instanceof UnreachableError });
    }
  }
}

function applyEdit(marks, { remove, add }) {
  const isRemoved = (mark) =>
    isRejected(mark) ? add.some((added) => overlaps(added, mark)) : remove.some((removed) => isSame(removed, mark));
  const rejected = add.length ? [] : remove.filter((mark) => mark.origin !== "added");
  const kept = marks.filter((mark) => !isRemoved(mark));
  return [...kept, ...add, ...rejected.map((mark) => ({ ...mark, origin: "rejected" }))].sort(byStart);
}

function applyChecks(checked, { uncheck = [], check = [] }) {
  const kept = checked.flatMap(([action, ...span]) => {
    const taken = uncheck.filter(([name]) => [action, EVERY_ACTION].includes(name)).map(([, ...times]) => times);
    return spansWithout([span], taken).map((times) => [action, ...times]);
  });
  return [...kept, ...check];
}
