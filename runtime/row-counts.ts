import type { PipelineState } from "./pipeline-state.ts";

/** The rows that each part of a pipeline has given, less those of morsels that are to be done again. */
export class RowCounts {
  readonly #state: PipelineState;
  readonly #tasks: number;
  readonly #undone: number[];
  /** For each task, its morsel and its counts when it last came back. */
  readonly #seen = new Map<number, { morsel: number; rows: readonly number[] }>();
  #latest: { readonly morsel: number; readonly rows: readonly number[] }[] = [];

  constructor(state: PipelineState, tasks: number, parts: number) {
    this.#state = state;
    this.#tasks = tasks;
    this.#undone = Array<number>(parts).fill(0);
  }

  rowsOf(part: number): number {
    let rows = -this.#undone[part];
    for (let task = 0; task < this.#tasks; task++) rows += this.#state.rowsOf(task, part);
    return rows;
  }

  /**
   * For a task that is not running, and that comes back between any two morsels.
   *
   * @param firstMorsel no earlier one will be undone
   */
  note(task: number, firstMorsel: number): void {
    const rows = this.#undone.map((_, part) => this.#state.rowsOf(task, part));
    const before = this.#seen.get(task);
    this.#seen.set(task, { morsel: this.#state.morselOf(task), rows });
    this.#latest = this.#latest.filter(({ morsel }) => morsel >= firstMorsel);
    if (before === undefined) return;
    const same = this.#latest.findIndex(({ morsel }) => morsel === before.morsel);
    const [earlier] = same < 0 ? [] : this.#latest.splice(same, 1);
    const added = rows.map((count, part) => count - before.rows[part] + (earlier?.rows[part] ?? 0));
    this.#latest.push({ morsel: before.morsel, rows: added });
  }

  undoFrom(firstMorsel: number): void {
    for (const { morsel, rows } of this.#latest.splice(0)) {
      if (morsel >= firstMorsel) for (const [part, count] of rows.entries()) this.#undone[part] += count;
    }
  }
}
