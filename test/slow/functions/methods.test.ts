import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { call, col } from "../../../src/index.ts";
import { guardedEngine } from "../../support/engine.ts";

const ROW = {
  s: " é,b%41,c ",
  base64: "YWI=",
  day: "31.12.2026",
  at: new Date("2026-03-04T05:26:07Z"),
  n: 2.5,
  json: '{"a":[1,2],"b":"x"}',
  list: [3, 1, 3, 2],
  lists: [[1], [2, 3]],
  pairs: new Map([["k", 1]]),
};

/** The arguments of each method, by the column that is its subject. */
// biome-ignore format: a table
const CASES = {
  s: {
    left: [2], right: [2], instr: ["b"], splitPart: [",", 2], stringSplit: [","], lpad: [9, "*"], rpad: [9],
    ltrim: [], rtrim: [" c"], repeat: [2], reverse: [], translate: ["bc", "x"], stripAccents: [],
    nfcNormalize: [], levenshtein: ["abc"], jaroWinklerSimilarity: ["abc"], urlEncode: [], urlDecode: [],
    hex: [], toBase64: [], md5: [], sha1: [], sha256: [], regexpMatches: ["B.", "i"],
    regexpFullMatch: [".*c "], regexpExtract: ["(.),(.)", 2], regexpExtractAll: ["[a-z]"],
    regexpReplace: [",", ";", "g"], regexpSplitToArray: ["[, ]"],
  },
  base64: { fromBase64: [] },
  at: {
    strftime: ["%Y-%m"], timeBucket: ["15 minutes"], epochMs: [], lastDay: [], dayname: [], monthname: [],
  },
  day: { strptime: ["%d.%m.%Y"], tryStrptime: ["%m.%d.%Y"] },
  n: {
    toTimestamp: [], pow: [3], sqrt: [], cbrt: [], exp: [], ln: [], log2: [], log10: [], sin: [], cos: [],
    tan: [], sign: [], trunc: [], isnan: [], isinf: [], isfinite: [],
  },
  json: {
    jsonExtract: ["$.a"], jsonExtractString: ["$.b"], jsonArrayLength: ["$.a"], jsonKeys: [], jsonValid: [],
  },
  list: {
    toJson: [], listExtract: [-1], listContains: [3], listPosition: [1], listHasAny: [col("list")],
    listHasAll: [col("list")], listSlice: [2, 3], listSort: ["desc"], listDistinct: [], listReverse: [],
    listSum: [], listAvg: [], listMin: [], listMax: [], arrayToString: ["-"],
  },
  lists: { flatten: [] },
  pairs: { mapKeys: [], mapValues: [], mapContains: ["k"] },
};

const SOURCE = readFileSync("src/builder/expression.ts", "utf8");
/** The type that each is declared to give. */
const DECLARED = new Map(
  [
    ...SOURCE.matchAll(
      /declare readonly (\w+): Method<\s*Formula,\s+Names,\s+(?:"[^"]*"|unknown),\s+(\w*(?:\[\])?)/g,
    ),
  ].map(([, name, type]) => [name, type]),
);
const TYPES = {
  string: /^(string|date)$/,
  "string[]": /^list<string>$/,
  boolean: /^bool$/,
  Int64: /^u?int64$/,
  number: /^(float64|int(8|32))$/,
  Date: /^timestamp/,
};

test("each everyday method agrees with call(), and gives the type that it declares", async () => {
  const rows = (await guardedEngine({ memoryLimit: "32MiB" })).from([ROW, {}]);
  const [methods, calls] = [{}, {}];
  for (const [subject, cases] of Object.entries(CASES))
    for (const [name, operands] of Object.entries(cases)) {
      methods[name] = col(subject)[name](...operands);
      const inputs = name === "timeBucket" ? [...operands, col(subject)] : [col(subject), ...operands];
      calls[name] = call(name.replaceAll(/[A-Z]/g, "_$&"), ...inputs);
    }
  expect(Object.keys(methods).sort()).toEqual([...DECLARED.keys()].sort());
  const [full, empty] = await rows.select(methods).toArray();
  expect([full, empty]).toEqual(await rows.select(calls).toArray());
  expect(Object.keys(full).filter((name) => full[name] === null)).toEqual(["tryStrptime"]);
  expect(new Set(Object.values(empty))).toEqual(new Set([null]));
  const schema = await rows.select(methods).schema();
  expect(schema.filter(({ name, type }) => TYPES[DECLARED.get(name)]?.test(type) === false)).toEqual([]);
});

test("a method counts its own arguments, and passes over a last one that is undefined", async () => {
  expect(() => col("s").splitPart(",")).toThrow("splitPart() takes 2 arguments, not 1.");
  const rows = (await guardedEngine({ memoryLimit: "8MiB" })).from([{ s: "a", n: true }]);
  expect(await rows.select(col("s").lpad(2, undefined)).toArray()).toEqual([{ "lpad(s, 2)": " a" }]);
  await expect(rows.select(col("n").stripAccents()).toArray()).rejects.toThrow("stripAccents() needs");
});
