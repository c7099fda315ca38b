import type { Operand } from "../../typing/arguments.ts";
import type { Needs, OperandNeeds } from "../../typing/needs.ts";
import type { Int64 } from "../../typing/values.ts";
import type { Strict, Taking } from "./calls.ts";
import { NumberMethods } from "./numbers.ts";

export abstract class TextMethods<Formula, Names extends string> extends NumberMethods<Formula, Names> {
  /**
   * Whether the whole text fits a pattern, in which `%` is any run of characters and `_` is one.
   *
   * @example
   * parts.filter(col("name").like("%green%"));
   */
  like<Other extends Operand>(pattern: Other): Taking<"text", boolean, Formula, Names, Other> {
    return this.call("like", [pattern]);
  }

  /**
   * As `like`, whatever the case of the letters.
   *
   * @example
   * people.filter(col("name").ilike("émile%"));
   */
  ilike<Other extends Operand>(pattern: Other): Taking<"text", boolean, Formula, Names, Other> {
    return this.call("ilike", [pattern]);
  }

  /**
   * Whether `part` occurs in the text. No character of it is special.
   *
   * @example
   * logs.filter(col("message").contains("timed out"));
   */
  contains<Other extends Operand>(
    part: Other,
  ): Strict<boolean, Formula, Names | Needs<Formula, "text, bytes, a list or a map">, Other> {
    return this.call("contains", [part]);
  }

  /**
   * Whether the text begins with `prefix`.
   *
   * @example
   * requests.filter(col("path").startsWith("/api/"));
   */
  startsWith<Other extends Operand>(prefix: Other): Taking<"text", boolean, Formula, Names, Other> {
    return this.call("startsWith", [prefix]);
  }

  /**
   * Whether the text ends with `suffix`.
   *
   * @example
   * people.filter(col("email").endsWith(".org"));
   */
  endsWith<Other extends Operand>(suffix: Other): Taking<"text", boolean, Formula, Names, Other> {
    return this.call("endsWith", [suffix]);
  }

  /**
   * The text in lower case, in any script.
   *
   * @example
   * people.groupBy({ email: col("email").lower() });
   */
  lower(): Taking<"text", string, Formula, Names> {
    return this.call("lower");
  }

  /**
   * The text in upper case, in any script.
   *
   * @example
   * orders.withColumns({ country: col("country").upper() });
   */
  upper(): Taking<"text", string, Formula, Names> {
    return this.call("upper");
  }

  /**
   * The text without spaces, or else without any of `characters`, at either end.
   *
   * @example
   * people.withColumns({ name: col("name").trim(), code: col("code").trim("0") });
   */
  trim<Characters extends Operand = never>(
    characters?: Characters,
  ): Taking<"text", string, Formula, Names, Characters> {
    return this.call("trim", characters === undefined ? [] : [characters]);
  }

  /**
   * The number of characters, counted as Unicode code points. Of bytes or a list, it is their number.
   *
   * @example
   * posts.filter(col("title").length().gt(80));
   */
  length(): Taking<"text, bytes, a list or a map", Int64, Formula, Names> {
    return this.call("length");
  }

  /**
   * `length` characters, or all the rest, from position `start`. As in SQL, the first is at 1.
   *
   * @example
   * people.groupBy({ area: col("zip").substring(1, 3) });
   */
  substring<Start extends Operand, Length extends Operand = never>(
    start: Start,
    length?: Length,
  ): Strict<
    string,
    Formula,
    Names | Needs<Formula, "text"> | OperandNeeds<Start | Length, "a number">,
    Start | Length
  > {
    return this.call("substring", length === undefined ? [start] : [start, length]);
  }

  /**
   * The text with every `from` changed to `to`.
   *
   * @example
   * people.withColumns({ phone: col("phone").replace("-", "") });
   */
  replace<From extends Operand, To extends Operand>(
    from: From,
    to: To,
  ): Taking<"text", string, Formula, Names, From | To> {
    return this.call("replace", [from, to]);
  }
}
