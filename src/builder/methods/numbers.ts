import type { Operand, OperandFormula, OperandNames } from "../../typing/arguments.ts";
import type { NumberLike } from "../../typing/formulas.ts";
import type { Needs, OperandNeeds } from "../../typing/needs.ts";
import { misplaced } from "../arguments.ts";
import type { Expression } from "../expression.ts";
import type { Taking } from "./calls.ts";
import { Logic } from "./logic.ts";

type Exact<Formula, Names extends string, Other> = Expression<
  NumberLike<Formula, OperandFormula<Other>>,
  Names | OperandNames<Other> | Needs<Formula, "a number"> | OperandNeeds<Other, "a number">
>;

type Kept<Formula, Names extends string> = Expression<
  NumberLike<Formula>,
  Names | Needs<Formula, "a number">
>;

export abstract class NumberMethods<Formula, Names extends string> extends Logic<Formula, Names> {
  /**
   * The sum. On integers and decimals it is exact, or fails with `OVERFLOW`.
   *
   * @example
   * orders.withColumns({ total: col("price").add(col("shipping")) });
   */
  add<Other extends Operand>(other: Other): Exact<Formula, Names, Other> {
    return this.call("add", [other]);
  }

  /**
   * The difference. On integers and decimals it is exact, or fails with `OVERFLOW`.
   *
   * @example
   * orders.withColumns({ share: lit(1).sub(col("discount")) });
   */
  sub<Other extends Operand>(other: Other): Exact<Formula, Names, Other> {
    return this.call("sub", [other]);
  }

  /**
   * The product. On integers and decimals it is exact, or fails with `OVERFLOW`.
   *
   * @example
   * orders.withColumns({ total: col("price").mul(col("quantity")) });
   */
  mul<Other extends Operand>(other: Other): Exact<Formula, Names, Other> {
    return this.call("mul", [other]);
  }

  /**
   * The quotient, as float64. By 0, it is infinite or NaN.
   *
   * @example
   * orders.withColumns({ each: col("total").div(col("quantity")) });
   */
  div<Other extends Operand>(other: Other): Taking<"a number", number, Formula, Names, Other> {
    return this.call("div", [other]);
  }

  /**
   * The quotient without its fraction. By 0, it fails with `OVERFLOW`.
   *
   * @example
   * people.groupBy({ decade: col("age").intDiv(10) });
   */
  intDiv<Other extends Operand>(other: Other): Exact<Formula, Names, Other> {
    return this.call("intDiv", [other]);
  }

  /**
   * The remainder, which has the sign of this number. By 0, it fails with `OVERFLOW`, or is NaN for floats.
   *
   * @example
   * orders.filter(col("id").mod(100).eq(0));
   */
  mod<Other extends Operand>(other: Other): Exact<Formula, Names, Other> {
    return this.call("mod", [other]);
  }

  /**
   * The number with its sign turned.
   *
   * @example
   * refunds.withColumns({ amount: col("amount").neg() });
   */
  neg(): Kept<Formula, Names> {
    return this.call("neg");
  }

  /**
   * The number without its sign.
   *
   * @example
   * readings.sort(desc(col("error").abs()));
   */
  abs(): Kept<Formula, Names> {
    return this.call("abs");
  }

  /**
   * Rounds to `digits` after the point, by default none. A half goes away from zero.
   *
   * @example
   * orders.withColumns({ price: col("price").round(1) });
   */
  round(digits?: number): Kept<Formula, Names> {
    if (digits !== undefined && !Number.isSafeInteger(digits))
      throw misplaced("The digits of round()", "a whole number", digits);
    return this.call("round", digits === undefined ? [] : [digits]);
  }

  /**
   * The nearest whole number that is not greater.
   *
   * @example
   * readings.groupBy({ degree: col("celsius").floor() });
   */
  floor(): Kept<Formula, Names> {
    return this.call("floor");
  }

  /**
   * The nearest whole number that is not less.
   *
   * @example
   * parcels.withColumns({ billedKilos: col("kilos").ceil() });
   */
  ceil(): Kept<Formula, Names> {
    return this.call("ceil");
  }
}
