import { bindCall, type FunctionName } from "../../../functions/registry.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { checkText } from "../../options/check.ts";
import type { Operand, OperandFormula, OperandNames } from "../../typing/arguments.ts";
import type { Between, NullIf, OneOf } from "../../typing/formulas.ts";
import type { Needs, OperandNeeds } from "../../typing/needs.ts";
import type { Int64 } from "../../typing/values.ts";
import type { Expression } from "../expression.ts";
import type { Taking } from "./calls.ts";
import { TextMethods } from "./text.ts";

type DateUnit = "millennium" | "century" | "decade" | "year" | "quarter" | "month" | "week" | "day";
type ClockUnit = "hour" | "minute" | "second" | "millisecond" | "microsecond" | "nanosecond";

/** An editor offers these. Their plurals and SQL's short names work too. */
type Unit = DateUnit | ClockUnit | (string & {});
type Part = Unit | "dayOfWeek" | "dayOfYear" | "isodow" | "isoyear" | "epoch";

/** A unit finer than a day makes a timestamp of a date. A string literal is read as a timestamp. */
type Moved<Formula, By> = [Formula] extends [string]
  ? Between<Formula>
  : By extends `${DateUnit}${"" | "s"}`
    ? OneOf<Formula>
    : Between<Formula>;

export abstract class TimeMethods<Formula, Names extends string> extends TextMethods<Formula, Names> {
  /**
   * A part of a date, timestamp or time, in its own zone or UTC. It is an int64, but `"epoch"` gives seconds as float64.
   *
   * @example
   * orders.groupBy({ year: col("orderDate").extract("year") });
   */
  extract<Of extends Part>(part: Of): Taking<"a time", Of extends "epoch" ? number : Int64, Formula, Names> {
    return this.#inUnits("extract", [], part);
  }

  /**
   * The start of the `unit` that a date, timestamp or time is in, in its own zone or UTC. Weeks start on Monday.
   *
   * @example
   * events.groupBy({ hour: col("at").truncate("hour") });
   */
  truncate<By extends Unit>(unit: By): Expression<Moved<Formula, By>, Names | Needs<Formula, "a time">> {
    return this.#inUnits("truncate", [], unit);
  }

  /**
   * A whole number of units later, or earlier if it is negative. A day that the month lacks becomes its last.
   *
   * @example
   * invoices.withColumns({ due: col("sent").addInterval(30, "day") });
   */
  addInterval<Count extends Operand, By extends Unit>(
    count: Count,
    unit: By,
  ): Expression<
    Moved<Formula, By> | NullIf<OperandFormula<Count>>,
    Names | OperandNames<Count> | Needs<Formula, "a time"> | OperandNeeds<Count, "a number">
  > {
    return this.#inUnits("addInterval", [count], unit);
  }

  /**
   * This minus `other`, as the number of the unit's boundaries between them: 1 January is a year after 31 December.
   *
   * @example
   * orders.withColumns({ wait: col("shipDate").diff(col("orderDate"), "day") });
   */
  diff<Other extends Operand>(other: Other, unit: Unit): Taking<"a time", Int64, Formula, Names, Other> {
    return this.#inUnits("diff", [other], unit);
  }

  /**
   * For a timestamp with a zone, or ISO text, what the clocks show in `zone`, an IANA name. For a timestamp without
   * one, the instant at which they show it.
   *
   * @example
   * visits.groupBy({ day: col("at").atTimeZone("Europe/Berlin").cast("date") });
   */
  atTimeZone(zone: string): Expression<Between<Formula>, Names | Needs<Formula, "a time">> {
    checkText("The zone of atTimeZone()", zone);
    return this.call("atTimeZone", [zone]);
  }

  #inUnits(name: FunctionName, operands: readonly unknown[], unit: string): Expression<never, never> {
    checkText(`The unit of ${name}()`, unit);
    // Nulls fit any type, so only the unit can be refused: here at the call, and not when the query runs.
    bindCall(name, [null, ...operands.map(() => null), unit].map(literalOf));
    return this.call(name, [...operands, unit]);
  }
}
