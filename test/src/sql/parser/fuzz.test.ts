import fc from "fast-check";
import { expect, test } from "vitest";
import { tableNamesIn } from "../../../../src/sql/parser/parse.ts";
import { SqlText } from "../../../../src/sql/parser/tokens.ts";
import { EXPRESSIONS, QUERIES } from "./statements.ts";
import { parse } from "./support.ts";

const STATEMENTS = [...EXPRESSIONS.map(([text]) => `select ${text}`), ...QUERIES.map(([text]) => text)].map(
  (text) => text.match(/\w+|'[^']*'|[-<>=:|~!]+|\S/g),
);
const token = fc.constantFrom(...new Set(STATEMENTS.flat()), "constructor", "__proto__", ";", "--", "/*");
const character = fc.constantFrom(..."'\"`$?\\/*-.,:()[]{}_019abeExn \n\r\0é🦆\ud800\ufeff");
const edit = fc.tuple(fc.nat(), fc.nat(2), fc.array(token, { maxLength: 2 }));

function mutated([tokens, edits]) {
  const edited = [...tokens];
  for (const [place, removed, added] of edits) edited.splice(place % (edited.length + 1), removed, ...added);
  return edited.join(" ");
}

function misplacedIn(node, text) {
  if (node === null || typeof node !== "object") return [];
  if (Array.isArray(node)) return node.flatMap((child) => misplacedIn(child, text));
  const { at = 0, start = at, end = text.length } = node;
  const own = start >= 0 && start <= at && at < end && end <= text.length ? [] : [node];
  return own.concat(Object.values(node).flatMap((child) => misplacedIn(child, text)));
}

test.each([
  ["random text", fc.string({ unit: "binary" })],
  ["random signs", fc.string({ unit: character }).map((text) => `select ${text}`)],
  ["token soup", fc.array(token).map((tokens) => `select ${tokens.join(" ")}`)],
  [
    "a mutated statement",
    fc.tuple(fc.constantFrom(...STATEMENTS), fc.array(edit, { maxLength: 2 })).map(mutated),
  ],
])("%s gives a tree, or INVALID_QUERY with a caret", async (_, texts) => {
  const property = fc.asyncProperty(texts, async (text) => {
    for (const name of tableNamesIn(new SqlText(text))) expect(name).toBe(name.toLowerCase());
    await parse(text).then(
      ({ query }) => expect(misplacedIn(query, text)).toEqual([]),
      (error) =>
        expect(`${error.code} ${error.message}`).toMatch(/^INVALID_QUERY [^\n]+\nline \d+: [^\n]*\n +\^$/),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
