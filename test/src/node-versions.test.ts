import { readFileSync } from "node:fs";
import { satisfies, subset } from "semver";
import { expect, test } from "vitest";

const { engines } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));

test.each([
  ["zlib.crc32", "^20.15.0 || >=22.2.0"],
  ["process.getBuiltinModule", "^20.16.0 || >=22.3.0"],
  ["require() of an ES module", "^20.19.0 || >=22.12.0"],
])("every Node that the package admits has %s", (_, range) => {
  expect(subset(engines.node, range)).toBe(true);
});

test("the package admits the Node that its tests run on", () => {
  expect(satisfies(process.version, engines.node)).toBe(true);
});
