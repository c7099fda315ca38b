// How an operation or an aggregate is written in Spark SQL. A spelling gives our value for every input and fails where
// we do, under the settings in src/spark/client/session.ts. Where it cannot, there is none, and the query is refused.
// Each value lies in the Spark type that `carrierOf` gives, to which a spelling's result is cast.

import type { DataType } from "../columns/types.ts";
import type { ErrorCode } from "../errors/spillway-error.ts";
import type { Call, Value } from "./expression.ts";

/** What a spelling is written with. Every string here but a message is Spark SQL. */
export interface Speller {
  /** The call's inputs. Each may be used any number of times. */
  readonly inputs: readonly string[];
  constant(type: DataType, value: Value): string;
  text(value: string): string;
  cast(value: string, type: DataType): string;
  /** The integer that a date, a timestamp, a time or a duration is stored as. */
  ticksOf(value: string, type: DataType): string;
  ofTicks(ticks: string, type: DataType): string;
  /** Fails the query, for a row that gets to it. */
  fail(code: ErrorCode, message: string): string;
  /** For a value that `body` uses more than once. */
  sharing(value: string, body: (value: string) => string): string;
}

/** A template has `$0` for the first input. A function gives nothing for a call that Spark cannot match. */
export type Spelling<Detail> =
  string | { spell(call: Call & { readonly detail: Detail }, spark: Speller): string | undefined }["spell"];

export interface AggregateSpeller extends Omit<Speller, "inputs"> {
  /** `1` for a count of rows. */
  readonly argument: string;
  readonly argumentType: DataType;
  readonly parameter: number | string | undefined;
  /** A call of one of Spark's aggregates, with this call's DISTINCT, FILTER and OVER. */
  call(name: string, ...inputs: string[]): string;
}

/** A string is the name of Spark's aggregate. */
export type AggregateSpelling = string | ((spark: AggregateSpeller) => string | undefined);
