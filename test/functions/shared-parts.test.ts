import { expect, test } from "vitest";
import { compile, ProgramData } from "../../functions/evaluate/compile.ts";
import { evaluatorRoom } from "../../functions/evaluate/program.ts";
import { failure } from "../../functions/scalar/logic.ts";
import { INT64, STRING } from "../../functions/types/exact-types.ts";
import { KiB } from "../../memory/sizes.ts";
import { call, column, evaluate } from "../support/sql-calls.ts";
import { randomIntegers } from "../support/tables.ts";

const [a, b] = [column("a", INT64), column("b", INT64)];
const programOf = (expression) => compile([expression], () => 0, new ProgramData());
const range = (length) => Array.from({ length }, (_, index) => index);

test("a part that may fail is one step, however many branches use it", async () => {
  let nested = a;
  for (let depth = 0; depth < 60; depth++)
    nested = call("if", call(">", a, depth), call("+", nested, 1), call("+", nested, 2));
  expect(programOf(nested).steps.length).toBeLessThan(6 * 60);
  expect(await evaluate([nested], new Map([[a, [0, 100, null]]]))).toEqual([[120n, 160n, null]]);
  await expect(evaluate([nested], new Map([[a, [0, 2n ** 63n - 30n]]]))).rejects.toThrow(
    "does not fit int64",
  );
});

test("greatest has a few steps for each argument", () => {
  const greatest = call("greatest", ...range(1000).map((index) => call("%", a, index + 1)));
  expect(programOf(greatest).steps.length).toBeLessThan(7 * 1000);
});

/** Draws a graph of integers and conditions, each with a function that computes a row as a lazy interpreter would. */
function drawGraph(next) {
  const numbers = [
    [a, (row) => row[0]],
    [b, (row) => row[1]],
  ];
  const conditions = [[call("is null", a), (row) => row[0] === null]];
  const pick = (parts) => parts[Math.max(next(parts.length), next(parts.length))];
  const strict = (x, y, compute) => (row) => {
    const values = [x(row), y(row)];
    return values.includes(null) ? null : compute(...values);
  };
  const connective = (p, q, decisive) => (row) => {
    const first = p(row);
    if (first === decisive) return first;
    const second = q(row);
    return first === null && second !== decisive ? null : second;
  };
  for (let count = 0; count < 12; count++) {
    const [[x, ofX], [y, ofY], [z, ofZ]] = range(3).map(() => pick(numbers));
    const [[p, ofP], [q, ofQ]] = range(2).map(() => pick(conditions));
    const draws = [
      () => numbers.push([call("//", x, y), strict(ofX, ofY, (m, n) => m / n)]),
      () => numbers.push([call("coalesce", x, y, z), (row) => ofX(row) ?? ofY(row) ?? ofZ(row)]),
      () =>
        numbers.push([
          call("case", p, x, q, y, z),
          (row) => (ofP(row) ? ofX(row) : ofQ(row) ? ofY(row) : ofZ(row)),
        ]),
      () => conditions.push([call("<", x, y), strict(ofX, ofY, (m, n) => m < n)]),
      () => conditions.push([call("and", p, q), connective(ofP, ofQ, false)]),
      () => conditions.push([call("or", p, q), connective(ofP, ofQ, true)]),
    ];
    draws[next(draws.length)]();
  }
  return [numbers.at(-1), conditions.at(-1)];
}

test("a row fails just when one of the branches that it takes does", async () => {
  const next = randomIntegers(13);
  const values = [null, 0n, 1n, -2n];
  const rows = values.flatMap((first) => values.map((second) => [first, second]));
  let failures = 0;
  for (let round = 0; round < 60; round++) {
    const results = drawGraph(next);
    const outcome = (row) => {
      try {
        return results.map(([, compute]) => compute(row));
      } catch {
        return undefined;
      }
    };
    const run = (some) =>
      evaluate(
        results.map(([expression]) => expression),
        new Map([a, b].map((input, index) => [input, some.map((row) => row[index])])),
      );
    const good = rows.filter(outcome);
    expect(await run(good)).toEqual(results.map((_, index) => good.map((row) => outcome(row)[index])));
    const bad = rows.filter((row) => !outcome(row));
    if (bad.length === 0) continue;
    failures++;
    await expect(run([...good, ...good, bad[next(bad.length)]])).rejects.toThrow("divides by zero");
  }
  expect(failures).toBeGreaterThan(20);
});

test("a failure is raised by any row that gets to it, even a null", async () => {
  const guarded = call("case", call("<", a, 2), "few", failure("Too many.", STRING, a));
  expect((await evaluate([guarded], new Map([[a, [0, 1]]])))[0].map(String)).toEqual(["few", "few"]);
  for (const value of [2, null])
    await expect(evaluate([guarded], new Map([[a, [0, value]]]))).rejects.toMatchObject({
      code: "INVALID_QUERY",
      message: "Too many.",
    });
});

test("thousands of constants share a few vectors", async () => {
  const branches = range(2000).flatMap((index) => [index, `name ${index}`]);
  const named = call("case of", a, ...branches, call("replace", call("concat", a, "-", "+"), "-", "minus"));
  const picked = call("subscript", call("list_value", ...range(2000), a), a);
  const columns = new Map([[a, [1, 1999, 2001, null]]]);
  const [names, items] = await evaluate([named, picked], columns);
  expect(names.map(String)).toEqual(["name 1", "name 1999", "2001minus+", "minus+"]);
  expect(items).toEqual([0n, 1998n, 2001n, null]);
  const program = programOf(call("coalesce", a, ...range(5000)));
  expect(evaluatorRoom([program], 64 * KiB).bytes).toBeLessThan(64 * KiB);
});
