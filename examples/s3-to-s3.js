// A job for a Lambda function of 256 MB: counts addresses by zip code, from S3 to S3, in a folder for each state.
// Credentials and the region come from the AWS_* variables, which Lambda sets.
//   node examples/s3-to-s3.js s3://my-bucket/addresses/ s3://my-bucket/zip-codes/
import { count, Engine } from "spillway";

// Made once, since a warm function runs many events.
const engine = new Engine({ memoryLimit: "64MiB", threads: 1, spill: { limit: "480MiB" } });

export async function handler({ input, output }, context) {
  // An abort removes what was uploaded. A function that is killed at its deadline cannot.
  const signal = context && AbortSignal.timeout(Math.floor(0.9 * context.getRemainingTimeInMillis()));
  const { rows } = await engine
    .read(input)
    .groupBy("state", "zip")
    .aggregate({ addresses: count() })
    .write(output, { partitionBy: "state", existing: "replace", signal });
  return `Counted ${rows} zip codes.`;
}

const [input, output] = process.argv.slice(2);
if (output) console.log(await handler({ input, output }));
