import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { ServerCredentials } from "@grpc/grpc-js";
import { expect, onTestFinished, test } from "vitest";
import { runCommand, startCommand } from "../../../support/command.ts";
import { mockSpark, QUERY } from "../../../support/mock-spark.ts";
import { freePort } from "../../../support/spark-server.ts";
import { temporaryFolder } from "../../../support/temporary-folder.ts";

const failure = (status, text) => ({ status, stdout: "", stderr: expect.stringContaining(text) });

test("--spark runs the query there, past any proxy, and releases its session", async () => {
  const mock = await mockSpark();
  const env = { grpc_proxy: `http://127.0.0.1:${await freePort()}` };
  const result = await runCommand(["--spark", mock.url, QUERY], { env });
  expect(result).toEqual({ status: 0, stdout: "n\n0\n1\n2\n", stderr: "" });
  expect(mock.requests("ReleaseSession")).toHaveLength(1);
});

test("--spark refuses what is for this machine", async () => {
  const { url } = await mockSpark();
  expect(await runCommand(["--spark", url, "-m", "1GB", QUERY])).toEqual(
    failure(2, "takes no --memory-limit"),
  );
  expect(await runCommand(["--spark", "host", QUERY])).toEqual(failure(2, "The address of Spark"));
  expect(await runCommand(["--spark", url, "from stdin"])).toEqual(failure(1, "cannot match standard input"));
});

test("a signal ends the job before the command", async () => {
  const mock = await mockSpark({ ExecutePlan: () => new Promise(() => {}) });
  const { child, ended } = startCommand(["--spark", mock.url, QUERY]);
  await mock.called("ExecutePlan");
  child.kill("SIGINT");
  expect((await ended).status).toBe("SIGINT");
  expect(mock.requests("Interrupt")).toHaveLength(1);
});

test("a server that never answers is an error", async () => {
  const server = createServer((socket) => socket.on("error", () => {}).resume());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const at = `127.0.0.1:${server.address().port}`;
  expect(await runCommand(["--spark", `sc://${at}`, QUERY])).toEqual(failure(1, `${at} cannot be reached`));
});

test.skipIf(spawnSync("openssl", ["version"]).error)(
  "TLS checks the certificate before a token is sent",
  async () => {
    const cwd = temporaryFolder();
    const request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=localhost";
    spawnSync("openssl", request.split(" "), { cwd });
    const pair = {
      private_key: readFileSync(join(cwd, "key")),
      cert_chain: readFileSync(join(cwd, "certificate")),
    };
    const mock = await mockSpark({}, ServerCredentials.createSsl(null, [pair]));
    const args = ["--spark", `sc://localhost:${mock.port}/;use_ssl=true;token=t`, QUERY];
    expect(await runCommand(args)).toEqual(failure(1, "cannot be reached"));
    expect(mock.calls).toEqual([]);
    const env = { NODE_EXTRA_CA_CERTS: join(cwd, "certificate") };
    expect(await runCommand(args, { env })).toMatchObject({ status: 0, stderr: "" });
    expect(mock.calls[0].headers.authorization).toBe("Bearer t");
  },
);

test("an engine that is left open does not keep Node alive", async () => {
  const { url } = await mockSpark();
  const program = `new (require("./dist/spark.cjs").SparkEngine)("${url}").sql("${QUERY}").toArray().then(console.log)`;
  const { stdout } = await promisify(execFile)(process.execPath, ["-e", program]);
  expect(stdout).toBe("[ { n: 0 }, { n: 1 }, { n: 2 } ]\n");
});
