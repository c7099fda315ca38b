// Runs a command beside a SeaweedFS of its own on loopback. The AWS_* variables and SPILLWAY_TEST_S3 lead to it, and its
// bucket "test" holds each file of --put under its base name. `weed` must be on the PATH.
//   node .ci/with-seaweedfs.js [--put FILE]... -- COMMAND...
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { parseArgs } from "node:util";
import aws4 from "aws4";

const KEYS = { accessKeyId: "tester", secretAccessKey: "tester-secret" };
const PORT_FLAGS = ["s3", "master", "volume", "filer"].flatMap((part) => [
  `${part}.port`,
  `${part}.port.grpc`,
]);

async function freePorts() {
  const servers = PORT_FLAGS.map(() => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

const { values, positionals } = parseArgs({
  options: { put: { type: "string", multiple: true, default: [] } },
  allowPositionals: true,
});
const folder = mkdtempSync(join(tmpdir(), "seaweedfs-"));
const ports = await freePorts();
const host = `127.0.0.1:${ports[0]}`;
const credentials = [{ accessKey: KEYS.accessKeyId, secretKey: KEYS.secretAccessKey }];
const identities = [{ name: "tester", credentials, actions: ["Admin", "Read", "Write", "List"] }];
writeFileSync(join(folder, "s3.json"), JSON.stringify({ identities }));
const log = openSync(join(folder, "log"), "w");
const flags = [
  ...["-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-volume.max=100"],
  ...["-master.volumeSizeLimitMB=1024", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"],
  ...PORT_FLAGS.map((flag, index) => `-${flag}=${ports[index]}`),
];
const server = spawn("weed", ["server", ...flags], { cwd: folder, stdio: ["ignore", log, log] });
const ended = once(server, "exit");
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => server.kill("SIGKILL"));

/** Tries again while the server starts. */
async function put(path, body) {
  for (let tries = 0; tries < 240 && server.exitCode === null && !server.killed; tries++) {
    const { headers } = aws4.sign({ service: "s3", method: "PUT", host, path, body }, KEYS);
    if ((await fetch(`http://${host}${path}`, { method: "PUT", headers, body }).catch(() => {}))?.ok) return;
    await delay(250);
  }
  throw new Error(
    `SeaweedFS did not take ${path}:\n${readFileSync(join(folder, "log"), "utf8").slice(-4000)}`,
  );
}

try {
  await put("/test");
  await put("/test/ready", "Its volumes take writes.");
  for (const file of values.put) await put(`/test/${encodeURIComponent(basename(file))}`, readFileSync(file));
  const env = {
    ...process.env,
    SPILLWAY_TEST_S3: `http://${host}`,
    AWS_ENDPOINT_URL_S3: `http://${host}`,
    AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
    AWS_SESSION_TOKEN: "",
  };
  const [status] = await once(spawn(positionals[0], positionals.slice(1), { env, stdio: "inherit" }), "exit");
  process.exitCode = status ?? 1;
} finally {
  server.kill("SIGKILL");
  await ended;
  rmSync(folder, { recursive: true });
}
