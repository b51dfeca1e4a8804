// One face's marks. An edit shows at once and is saved behind it; if that fails, it is taken back.

import { ask, Unreachable } from "./api.js";
import { inOrder, isRejected, isSame, isUnchecked, overlaps } from "./marks.js";
import { state, update } from "./state.js";

export const codings = new Map(); // by face, those that have been read

export async function codingOf(id) {
  if (!codings.has(id)) {
    const read = await ask(`${id}/marks`);
    if (!codings.has(id)) codings.set(id, new Coding(id, read));
  }
  return codings.get(id);
}

export const isSaving = () => [...codings.values()].some((coding) => coding.unsaved.length > 0);

const spanOf = ({ action, start, end }) => `${action} ${Math.round(start * 1000)} ${Math.round(end * 1000)}`;

class Coding {
  unsaved = []; // edits, each { remove, add }
  marks = []; // as the coder sees them, with the rejected ones, in order of time

  constructor(id, read) {
    this.id = id;
    this.analysis = read.analysis; // the server refuses edits made on the clock or face of another
    this.#take(read);
  }

  /** Take in what has changed elsewhere, unless an edit has come between. */
  async reload() {
    const before = this.saved;
    const read = await ask(`${this.id}/marks`);
    if (this.saved === before && !this.unsaved.length) this.#take(read);
  }

  edit(edit) {
    this.marks = edited(this.marks, edit);
    if (this.unsaved.push(edit) === 1) this.#save();
  }

  find(mark) {
    return this.marks.find((own) => isSame(own, mark));
  }

  /** Its row of the tables, if they have it as it now is. */
  measuresOf(mark) {
    return this.measures.get(spanOf(mark));
  }

  /** Its own phases or, without any, those that were found within it. */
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

  /** The free time around a moment, between the other events of an action. */
  roomAt(action, time, except) {
    const others = this.marks.filter((own) => own.action === action && !isRejected(own) && !isSame(own, except));
    return [
      others.findLast((own) => own.start <= time)?.end ?? 0,
      others.find((own) => own.start > time)?.start ?? Infinity,
    ];
  }

  get unchecked() {
    return this.marks.filter(isUnchecked).length;
  }

  #take(read) {
    if (read.measures) {
      this.measures = new Map(read.measures.map((row) => [spanOf(row), row]));
      this.measured = read.measured;
      this.rest = read.rest;
    }
    this.saved = read;
    this.marks = this.unsaved.reduce(edited, [...read.marks, ...read.rejected].sort(inOrder));
  }

  async #save() {
    try {
      while (this.unsaved.length) {
        const edits = this.unsaved.map(({ remove, add }) => ({ remove, add }));
        const answer = await ask(`${this.id}/marks`, { edits, version: this.saved.version, analysis: this.analysis });
        const sent = this.unsaved.splice(0, edits.length);
        sent.forEach((edit, index) => (edit.isRefused = Boolean(answer.refused[index])));
        // Later edits and the undo list hold these marks, and must name them as they were stored.
        for (const mark of sent.findLast((edit) => !edit.isRefused)?.add ?? []) {
          Object.assign(
            mark,
            answer.marks.find((own) => isSame(own, mark)),
          );
        }
        this.#take(answer);
        const reason = answer.refused.find(Boolean);
        update({ isRefreshing: true, ...(reason && { alert: `Not saved: ${reason}. You now see the latest marks.` }) });
      }
    } catch (error) {
      const lost = this.unsaved.splice(0);
      for (const edit of lost) edit.isRefused = true;
      this.#take(this.saved);
      const alert = `Your last ${lost.length === 1 ? "change" : `${lost.length} changes`} may not be saved. ${error.message}`;
      update({ alert, isStopped: state.isStopped || error instanceof Unreachable });
    }
  }
}

function edited(marks, { remove, add }) {
  const isGone = (mark) =>
    isRejected(mark) ? add.some((own) => overlaps(own, mark)) : remove.some((own) => isSame(own, mark));
  const rejected = add.length ? [] : remove.filter((mark) => mark.origin !== "added");
  const kept = marks.filter((mark) => !isGone(mark));
  return [...kept, ...add, ...rejected.map((mark) => ({ ...mark, origin: "rejected" }))].sort(inOrder);
}
