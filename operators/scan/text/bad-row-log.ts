import type { CsvSettings } from "../../../formats/csv/settings.ts";
import type { BadRow } from "../../../formats/text/errors.ts";
import type { SkippedRows } from "../../../formats/text/sieve.ts";
import type { Attempts, TaskScope } from "../../../runtime/task-scope.ts";
import type { TextInput } from "./inputs.ts";

export type BadRowSettings = Pick<CsvSettings, "onBadRow" | "identity">;

/** How far the scans of one call's inputs have told of bad rows, in one run. */
interface Told {
  readonly positions: Map<string, number>;
  /** The caller's function is never called while an earlier call is under way. */
  calls: Promise<void>;
}

const toldByRun = new WeakMap<Attempts, Map<object, Told>>();

/** Tells of each bad row once, though a run may read its input several times. Every scan meets them in the same order. */
export class BadRowLog {
  readonly #scope: TaskScope;
  readonly #told: Told;
  readonly #keys = new Map<TextInput, string>();
  readonly #onBadRow: ((row: BadRow) => unknown) | undefined;

  constructor(scope: TaskScope, { onBadRow, identity }: BadRowSettings, inputs: readonly TextInput[]) {
    const byCall = toldByRun.get(scope.attempts) ?? new Map<object, Told>();
    this.#scope = scope;
    this.#told = byCall.get(identity) ?? { positions: new Map(), calls: Promise.resolve() };
    this.#onBadRow = typeof onBadRow === "function" ? onBadRow : undefined;
    toldByRun.set(scope.attempts, byCall.set(identity, this.#told));
    // A file that is named twice is read twice.
    const counts = new Map<string, number>();
    for (const input of inputs) {
      counts.set(input.label, (counts.get(input.label) ?? 0) + 1);
      this.#keys.set(input, `${counts.get(input.label)} ${input.label}`);
    }
  }

  get hasFunction(): boolean {
    return this.#onBadRow !== undefined;
  }

  hasAny(input: TextInput): boolean {
    return this.#told.positions.has(this.#keys.get(input) ?? "");
  }

  count(input: TextInput, { positions }: SkippedRows): void {
    if (this.#scope.signal.aborted) return;
    for (const position of positions) this.#admit(input, position);
  }

  tell(input: TextInput, { positions, rows }: SkippedRows): Promise<void> {
    const onBadRow = this.#onBadRow;
    this.#told.calls = this.#told.calls.then(async () => {
      for (const [index, { line, text, reason }] of rows.entries()) {
        if (this.#scope.signal.aborted) return;
        if (this.#admit(input, positions[index])) await onBadRow?.({ file: input.label, line, text, reason });
      }
    });
    return this.#told.calls;
  }

  #admit(input: TextInput, position: number): boolean {
    const key = this.#keys.get(input) ?? "";
    if (position <= (this.#told.positions.get(key) ?? -1)) return false;
    this.#told.positions.set(key, position);
    this.#scope.attempts.badRows++;
    return true;
  }
}
