import { dependsOnOrder } from "../../functions/aggregates.ts";
import { windowFunctionWithId } from "../../functions/windows.ts";
import type { Frame, FrameBound, WindowCall } from "./relation.ts";
/** From the partition's start to the row's last peer. */
export const DEFAULT_FRAME: Frame = {
  unit: "range",
  from: { kind: "preceding" },
  to: { kind: "current row" },
};

export function isWholePartition({ order, frame: { unit, from, to, exclude } }: WindowCall): boolean {
  const isAtEnd = ({ kind, offset }: FrameBound): boolean =>
    kind === "current row" ? unit !== "rows" && order.length === 0 : offset === undefined;
  return exclude === undefined && isAtEnd(from) && isAtEnd(to);
}

/** Whether its results are the same in whatever order a row's peers come. */
export function treatsPeersAlike(window: WindowCall): boolean {
  const { call, frame } = window;
  if ("inputs" in call) return windowFunctionWithId(call.function).treatsPeersAlike === true;
  return !dependsOnOrder(call.function) && (frame.unit !== "rows" || isWholePartition(window));
}
