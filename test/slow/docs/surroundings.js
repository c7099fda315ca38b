// Is copied beside an example and loaded before it. It gives a fragment the names that it takes for granted. A query
// is lazy, so each that the example builds and leaves unused is run at the end, and its outcome sent to stderr.
import { Writable } from "node:stream";
import * as spillway from "spillway";

const engine = new spillway.Engine();
const NAMES = {
  engine,
  orders: engine.read("orders/*.parquet"),
  customers: engine.read("customers.csv", { delimiter: ";" }),
  query: engine.from([{ year: 2026, day: 1, total: 5 }]),
  database: { cursor: () => [{ id: 1 }] },
  response: new Writable({ write: (bytes, _encoding, done) => process.stdout.write(bytes, done) }),
};
// An example that has imports must import all that it needs.
const { USES_IMPORTS, MAKES_ENGINE } = process.env;
Object.assign(globalThis, USES_IMPORTS ? {} : spillway, MAKES_ENGINE ? {} : NAMES);

const Query = NAMES.query.constructor;
const unused = new Set();

function watch(prototype) {
  if (prototype === Object.prototype) return;
  for (const [name, { value: method }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (name === "constructor" || typeof method !== "function") continue;
    prototype[name] = function (...args) {
      for (const used of [this, ...args]) unused.delete(used);
      const result = method.apply(this, args);
      if (result instanceof Query) unused.add(result);
      return result;
    };
  }
  watch(Object.getPrototypeOf(prototype));
}

for (const object of [engine, NAMES.query, NAMES.query.groupBy("day")]) watch(Object.getPrototypeOf(object));

process.once("beforeExit", async () => {
  const outcomes = [];
  for (const query of [...unused]) outcomes.push(await query.toArray().catch(({ code }) => code));
  console.error(JSON.stringify(outcomes));
});
