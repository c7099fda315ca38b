import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { temporaryFolder } from "../../support/temporary-folder.ts";

/** Higher than any system gives out. */
const NO_PROCESS = 2 ** 31 - 1;

/** As on a machine with this one's name, where the kernel gives another id for its boot. */
async function temporaryPathOn(bootId, target) {
  vi.resetModules();
  vi.doMock("node:fs/promises", async (original) => ({
    ...(await original()),
    readFile: async () => bootId,
  }));
  const { temporaryPathBeside } = await import("../../../io/local/output-file.ts");
  return temporaryPathBeside(target);
}

test("a write leaves alone the growing result of another machine that has the same name", async () => {
  const target = join(temporaryFolder(), "out.csv");
  const growing = (await temporaryPathOn("one", target)).replace(
    new RegExp(`(spillway-[0-9a-f]+)-${process.pid}-`),
    `$1-${NO_PROCESS}-`,
  );
  writeFileSync(growing, "");

  await temporaryPathOn("another", target);
  expect(existsSync(growing)).toBe(true);
  await temporaryPathOn("one", target);
  expect(existsSync(growing)).toBe(false);
});
