import type { Batch } from "../../columns/batch.ts";
import type { OperatorContext, Sizing } from "../operator.ts";

/** The end of a plan that writes its result somewhere. It releases each batch, like an operator. */
export interface Sink {
  readonly name: string;
  /** It wants no rows, so tasks may drop them where they are made. */
  readonly discards?: boolean;
  minimumBytes(sizing: Sizing): number;
  consume(context: OperatorContext, batches: AsyncIterable<Batch>): Promise<void>;
}
