import { total } from "../../memory/sizes.ts";
import type { Operator } from "../../operators/operator.ts";
import type { Scan } from "../../operators/scan/source.ts";
import { preorder } from "../logical/recursion.ts";
import type { Stage } from "../physical/stage.ts";
import type { Progress } from "./progress.ts";

interface Reading {
  readonly rows: number;
  readonly isOver: boolean;
  readonly weight: number;
  /** NaN where it is not known, which then carries through to the whole. */
  readonly fraction: number;
}

function isScan(operator: Operator): operator is Scan {
  return "estimatedBytes" in operator;
}

function readingOf(scan: Scan, rows: number, isOver: boolean): Reading {
  const { estimatedRows, estimatedBytes, fractionRead } = scan;
  const fraction = estimatedRows === undefined ? fractionRead?.() : rows / Math.max(estimatedRows, 1);
  return {
    rows,
    isOver,
    weight: Math.max(estimatedBytes ?? 0, 1),
    fraction: isOver ? 1 : Math.min(fraction ?? Number.NaN, 1),
  };
}

/** How far the scans of a running plan have come. */
export function inputProgress(root: Stage): Pick<Progress, "rowsRead" | "fraction"> & { isOver: boolean } {
  // Below an operator that has ended, such as a limit, nothing more is read.
  const readings = preorder({ stage: root, isOver: root.hasEnded }, ({ stage, isOver }) =>
    stage.inputs.map((input) => ({ stage: input, isOver: isOver || input.hasEnded })),
  ).flatMap(({ stage: { operator, stats }, isOver }) =>
    isScan(operator) ? readingOf(operator, stats.rows, isOver) : [],
  );
  const fraction =
    total(readings, (reading) => reading.weight * reading.fraction) / total(readings, ({ weight }) => weight);
  return {
    rowsRead: total(readings, ({ rows }) => rows),
    fraction: Number.isNaN(fraction) ? undefined : fraction,
    isOver: readings.every(({ isOver }) => isOver),
  };
}
