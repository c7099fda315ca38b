// Real Spark processes on loopback, from SPARK_HOME or else from the pyspark on the PATH.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";

const HOST = "127.0.0.1";
/** These processes live for minutes, and the second compiler would take more time than it saves. */
export const JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC -XX:ReservedCodeCacheSize=512m";

export async function freePort() {
  const server = createServer().listen(0, HOST);
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

function isListening(port) {
  const socket = connect(port, HOST);
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/** Resolves once it listens on the port. Spark's scripts end in `exec`, so the child is the Java process. */
async function launch(program, args, port) {
  const cwd = mkdtempSync(join(tmpdir(), "spillway-spark-"));
  const log = openSync(join(cwd, "log"), "w");
  const { SPARK_HOME } = process.env;
  const SPARK_DAEMON_JAVA_OPTS = `${JAVA_OPTIONS} -Dspark.master.rest.enabled=false`;
  const child = spawn(SPARK_HOME ? join(SPARK_HOME, "bin", program) : program, args, {
    cwd,
    env: { ...process.env, SPARK_LOCAL_IP: HOST, SPARK_LOCAL_DIRS: cwd, SPARK_DAEMON_JAVA_OPTS },
    stdio: ["ignore", log, log],
  });
  closeSync(log);
  await once(child, "spawn").catch((cause) => {
    throw new Error("These tests need pyspark 4 and Java 17: on the PATH, or at SPARK_HOME.", { cause });
  });
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL");
  process.on("exit", kill);
  async function stop(signal = "SIGKILL") {
    child.kill(signal);
    await exited;
    process.off("exit", kill);
    rmSync(cwd, { recursive: true, force: true, maxRetries: 3 });
  }
  for (let tries = 0; !(await isListening(port)); tries++) {
    if (child.exitCode !== null || tries === 1200) {
      const said = readFileSync(join(cwd, "log"), "utf8").slice(-4000);
      await stop();
      throw new Error(`Spark did not start:\n${said}`);
    }
    await delay(250);
  }
  return stop;
}

export async function startServer(settings = {}) {
  const port = await freePort();
  const all = {
    "spark.master": "local[2]",
    "spark.driver.memory": "3g",
    "spark.driver.extraJavaOptions": JAVA_OPTIONS,
    "spark.ui.enabled": false,
    "spark.log.level": "WARN",
    "spark.sql.shuffle.partitions": 2,
    "spark.connect.grpc.binding.address": HOST,
    "spark.connect.grpc.binding.port": port,
    ...settings,
  };
  const flags = Object.entries(all).flatMap(([name, value]) => ["--conf", `${name}=${value}`]);
  const main = "org.apache.spark.sql.connect.service.SparkConnectServer";
  const stop = await launch("spark-submit", ["--class", main, ...flags, "spark-internal"], port);
  return { url: `sc://${HOST}:${port}`, stop };
}

/** @param kind "master.Master" or "worker.Worker", of a standalone cluster */
export async function startDaemon(kind, ...args) {
  const port = await freePort();
  const flags = ["--host", HOST, "--port", String(port), "--webui-port", "0", ...args];
  const stop = await launch("spark-class", [`org.apache.spark.deploy.${kind}`, ...flags], port);
  return { url: `spark://${HOST}:${port}`, stop };
}

/** Vitest calls this before all the tests, and what it gives after them. */
export async function setup() {
  if (process.env.SPARK_URL) return undefined;
  const { url, stop } = await startServer();
  process.env.SPARK_URL = url;
  return () => stop();
}
