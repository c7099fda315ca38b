import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const INTRODUCTION = `# Functions

These are the functions and operators of [SQL](sql.md), and of the builder's \`call()\`. A null argument gives a null, and
an aggregate passes over nulls, unless its line says otherwise. [Expressions](expressions.md) has the rules for types.
The build writes this page from the entries in \`functions/\`.
`;

function rowOf({ names, syntax, doc }) {
  const spellings = syntax ? [syntax, ...names.slice(1)] : names;
  const cells = [spellings.map((spelling) => `\`${spelling}\``).join(", "), doc];
  return `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |\n`;
}

/** Writes docs/functions.md, with a table for each family of the registry. */
export async function buildFunctionList(options) {
  const outfile = "build/registry.js";
  await build({ ...options, entryPoints: ["functions/names.ts"], format: "esm", outfile });
  const { FAMILIES } = await import(pathToFileURL(resolve(outfile)));
  const tables = Object.entries(FAMILIES).map(([title, entries]) => {
    const rows = entries.filter(({ names }) => names.length > 0).map(rowOf);
    return `\n## ${title}\n\n| function | gives |\n|---|---|\n${rows.join("")}`;
  });
  mkdirSync("docs", { recursive: true });
  writeFileSync("docs/functions.md", INTRODUCTION + tables.join(""));
}
