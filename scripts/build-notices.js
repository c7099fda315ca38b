import { readdirSync, readFileSync, writeFileSync } from "node:fs";

/** What a package's WebAssembly is compiled from, whose notices it leaves out. They are kept in scripts/notices/. */
const COMPILED_FROM = {
  "zstd-codec": ["zstd", "emscripten"],
};

const RULE = `\n${"=".repeat(100)}\n\n`;

/** The licence that the package in `folder` declares, and every notice that comes with it. */
export function noticeOf(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  if (!license) throw new Error(`${name} declares no licence, so it cannot be built in.`);
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)\b/i.test(file));
  const own = files.sort().map((file) => readFileSync(`${folder}/${file}`, "utf8"));
  if (own.length === 0) own.push(`Its author is ${author.name ?? author}. The package has no licence file.`);
  const others = (COMPILED_FROM[name] ?? []).map((part) =>
    readFileSync(`scripts/notices/${part}.txt`, "utf8"),
  );
  return [`${name} ${version} (${license})`, ...own, ...others]
    .map((text) => `${text.trimEnd()}\n`)
    .join("\n");
}

/** Writes the notices of every package that one of these paths lies in. */
export function buildNotices(paths) {
  const folders = new Set(
    paths.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
  );
  const notices = new Set([...folders].map(noticeOf).sort());
  const heading = "Code from these packages is built into the files of this folder.\n";
  writeFileSync("dist/THIRD-PARTY-NOTICES.txt", [heading, ...notices].join(RULE));
}
