import { expect, test, vi } from "vitest";

test("until the parser has loaded, the tables that a statement names are expected at once", async () => {
  vi.resetModules();
  const { sqlNode } = await import("../../../src/sql/sql-node.ts");
  const tables = new Map(["Orders", "order", "parts"].map((name) => [name, { label: name }]));
  const expected = [];
  const context = { expect: ({ label }) => expected.push(label) };
  const bind = () =>
    sqlNode("select , from ORDERS", new Map(), () => tables)
      .bind(context, [])
      .catch(String);
  const first = bind();
  expect(expected).toEqual(["Orders"]);
  await first;
  await bind();
  expect(expected).toEqual(["Orders"]);
});
