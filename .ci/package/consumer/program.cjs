/** What a user's program might do. It reaches each part of the package that is loaded apart from the rest. */
module.exports = async function program({ Engine, SpillwayError }) {
  const engine = new Engine({ memoryLimit: "16MiB", threads: 2 });
  const { spilledBytes } = await engine.read("shuffled.csv").sort("id").write("sorted.csv");

  for (const part of [1, 2])
    await engine.from([{ part }]).write(`part-${part}.parquet`, { compression: "zstd" });
  const parts = engine.read("part-*.parquet");
  const [{ total }] = await engine.sql("select sum(part) as total from $1", [parts]).toArray();
  const table = await parts.toTable();
  const mistake = await parts
    .select("missing")
    .toArray()
    .catch((error) => error instanceof SpillwayError && error.code);
  await engine.close();
  console.log(
    JSON.stringify({ spilled: spilledBytes > 0, total, parts: [...table.getChild("part")], mistake }),
  );
};
