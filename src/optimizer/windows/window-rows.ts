import type { Expression } from "../../../functions/expression.ts";
import { columnsIn, referenceTo } from "../../../functions/expression.ts";
import type { Direction } from "../../../functions/lookups.ts";
import { bindCall } from "../../../functions/registry.ts";
import {
  asRowNumber,
  BEYOND_ANY_ROW,
  greater,
  isLess,
  lesser,
  minus,
  plus,
  when,
} from "../../../functions/row-numbers.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import type { CountedRows, RowRange, WindowRows } from "../../../functions/windows.ts";
import { isWholePartition } from "../../logical/frames.ts";
import type { FrameBound, OrderKey, WindowCall } from "../../logical/relation.ts";
import type { TableLookups } from "./table-lookups.ts";

const ASCENDING = { descending: false, nullsFirst: false };
const ALL_ROWS: RowRange = { start: asRowNumber(0), end: asRowNumber(BEYOND_ANY_ROW) };
const EVERY_ROW: CountedRows = { before: (row) => row, rowOf: (rank) => rank };

/** Where a row lies in one window, as lookups among the sorted rows. */
export class RowsOfWindow implements WindowRows {
  readonly position: Expression;
  readonly #lookups: TableLookups;
  readonly #window: WindowCall;
  readonly #partition: readonly OrderKey[];

  /** @param sortedBy begins with the window's partition, in any order, and goes on with its order */
  constructor(lookups: TableLookups, window: WindowCall, sortedBy: readonly OrderKey[]) {
    this.position = lookups.position;
    this.#lookups = lookups;
    this.#window = window;
    this.#partition = sortedBy.slice(0, window.partition.length);
  }

  partition(): RowRange {
    if (this.#partition.length > 0) return this.#runOf(this.#partition, ALL_ROWS);
    const run = (): RowRange => this.#runOf([], ALL_ROWS);
    // Rows that are only numbered need not be stored.
    return {
      start: ALL_ROWS.start,
      get end() {
        return run().end;
      },
    };
  }

  peers(): RowRange {
    const { order } = this.#window;
    return order.length > 0 ? this.#runOf(order, this.#withinPartition()) : this.partition();
  }

  frame(): RowRange[] {
    const { from, to, exclude } = this.#window.frame;
    const [start, end] = [this.#boundOf(from, 0), this.#boundOf(to, 1)];
    if (exclude === undefined) return [{ start, end }];
    const own = { start: this.position, end: plus(this.position, 1) };
    const hole = exclude === "current row" ? own : this.peers();
    return [
      { start, end: lesser(end, hole.start) },
      ...(exclude === "ties" ? [{ start: greater(start, own.start), end: lesser(end, own.end) }] : []),
      { start: greater(start, hole.end), end },
    ];
  }

  /** The first of the rows that are sure to have this one's frame. */
  ownerOfFrame(): Expression {
    if (isWholePartition(this.#window)) return this.partition().start;
    const { order, frame } = this.#window;
    const peersShareIt =
      frame.unit !== "rows" &&
      (frame.exclude ?? "group") === "group" &&
      [frame.from, frame.to]
        .flatMap(({ offset }) => (offset ? columnsIn(offset) : []))
        .every((read) => order.some(({ column }) => column === read));
    return peersShareIt ? this.peers().start : this.position;
  }

  peerGroups(): Expression {
    if (this.#window.order.length === 0) return asRowNumber(1);
    return this.#countUpToHere(this.#firstOfPeers(), this.partition().start);
  }

  counted(value: Expression): CountedRows {
    const { call } = this.#window;
    if (!("inputs" in call && call.ignoresNulls)) return EVERY_ROW;
    const counts = this.#countUpToHere(value, ALL_ROWS.start);
    return {
      before: (row) => bindCall("coalesce", [this.valueAt(counts, minus(row, 1)), asRowNumber(0)]),
      rowOf: (rank) => when(isLess(rank, 0), -1, this.#search(counts, rank, ASCENDING, true)),
    };
  }

  valueAt(value: Expression, row: Expression): Expression {
    return this.#lookups.fetch(row, value);
  }

  #withinPartition(): RowRange {
    return this.#partition.length > 0 ? this.partition() : ALL_ROWS;
  }

  #runOf(keys: readonly OrderKey[], within: RowRange): RowRange {
    const values = keys.map(({ column }) => referenceTo(column));
    const inputs = [within.start, within.end, this.position, ...values];
    const [start, end] = this.#lookups.add(
      { kind: "run", inputs, directions: keys.map(directionOf) },
      values,
      [INT64, INT64],
    );
    return { start, end };
  }

  #search(sorted: Expression, target: Expression, direction: Direction, passesEqual: boolean): Expression {
    const { start, end } = this.#withinPartition();
    const search = {
      kind: "search",
      inputs: [start, end, target],
      direction: directionOf(direction),
      passesEqual,
    } as const;
    return this.#lookups.add(search, [sorted], [INT64])[0];
  }

  /** Null in all other rows. */
  #firstOfPeers(): Expression {
    return bindCall("when", [bindCall("eq", [this.peers().start, this.position]), literalOf(true)]);
  }

  #countUpToHere(value: Expression, start: Expression): Expression {
    const frame = [{ start, end: plus(this.position, 1) }];
    return this.#lookups.reduce(frame, false, { function: "count", value });
  }

  /** @param past 1 for a frame's end, which is past its last row */
  #boundOf({ kind, offset, key }: FrameBound, past: 0 | 1): Expression {
    const { order, frame } = this.#window;
    const side = past ? "end" : "start";
    if (kind === "current row") return frame.unit === "rows" ? plus(this.position, past) : this.peers()[side];
    if (offset === undefined) return this.partition()[side];
    if (key) return this.#search(key, offset, order[0], past === 1);
    const move = kind === "preceding" ? minus : plus;
    if (frame.unit === "groups") {
      const group = this.peerGroups();
      return this.#search(group, move(group, offset), ASCENDING, past === 1);
    }
    const row = plus(this.position, move(past, offset));
    return kind === "preceding" ? greater(row, this.partition().start) : lesser(row, this.partition().end);
  }
}

function directionOf({ descending, nullsFirst }: Direction): Direction {
  return { descending, nullsFirst };
}
