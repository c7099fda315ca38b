// Sums up nested events for each day, country and tag.
//   node examples/tag-report.js events.ndjson report.parquet
import { call, col, count, countDistinct, Engine, median } from "spillway";

const [input, output] = process.argv.slice(2);
const engine = new Engine({ memoryLimit: "64MiB" });

const site = col("page").field("referrer").regexpExtract("^https?://([^/]+)", 1);
const { rows } = await engine
  .read(input)
  .explode("tags")
  .groupBy({ day: col("at").strftime("%Y-%m-%d"), country: col("user").field("country"), tag: "tags" })
  .aggregate({
    events: count(),
    sites: countDistinct(site),
    usualScore: median("score"),
    highScores: call("count_if", col("score").ge(900)),
  })
  .sort("day", "country", "tag")
  .write(output);

console.log(`Reported ${rows} rows.`);
await engine.close();
