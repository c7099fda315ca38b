// Serves one file under any name, by ranges and after a delay, and tells its parent what it has sent since it last did.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout } from "node:timers/promises";

const [file, delayMs] = [readFileSync(process.argv[2]), Number(process.argv[3])];
let sent = { requests: 0, bytes: 0 };

const server = createServer(async ({ headers }, response) => {
  const [start, last] = (/(\d+)-(\d*)/.exec(headers.range ?? "") ?? [])
    .slice(1)
    .map((text) => Number(text || Infinity));
  const body = file.subarray(start, last + 1);
  sent = { requests: sent.requests + 1, bytes: sent.bytes + body.length };
  await setTimeout(delayMs);
  const range = `bytes ${start}-${start + body.length - 1}/${file.length}`;
  response.writeHead(206, { etag: '"1"', "content-range": range, "content-length": body.length }).end(body);
});
server.listen(0, "127.0.0.1", () =>
  process.send?.(`http://127.0.0.1:${(server.address() as AddressInfo).port}`),
);
process.on("disconnect", () => process.exit());
process.on("message", () => {
  process.send?.(sent);
  sent = { requests: 0, bytes: 0 };
});
