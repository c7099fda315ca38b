import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { connect, createServer } from "node:net";
import { promisify } from "node:util";
import { Metadata, Server, ServerCredentials, status } from "@grpc/grpc-js";
import { tableFromArrays, tableToIPC } from "apache-arrow";
import protobuf from "protobufjs";
import { onTestFinished } from "vitest";
import { PROTOCOL } from "../../src/spark/client/protocol.ts";

const protocol = protobuf.parse(PROTOCOL, { keepCase: true }).root;
const encode = (name, value) => Buffer.from(protocol.lookupType(name).encode(value).finish());
const STREAMS = ["ExecutePlan", "ReattachExecute"];
const OTHERS = [
  "AnalyzePlan",
  "Config",
  "Interrupt",
  "ReleaseExecute",
  "ReleaseSession",
  "FetchErrorDetails",
];

/** Its result is one int32 column, of whatever the server sends. */
export const QUERY = "select 1::int as n";

/** A failure as Spark sends it. */
export function sparkFault(errorClass, text = "It failed.", more = {}) {
  const metadata = new Metadata();
  const value = encode("ErrorInfo", { reason: "Exception", metadata: { errorClass, ...more } });
  const details = [{ typeUrl: "type.googleapis.com/google.rpc.ErrorInfo", value }];
  metadata.set("grpc-status-details-bin", encode("Status", { details }));
  return { code: status.INTERNAL, details: errorClass ? `[${errorClass}] ${text}` : text, metadata };
}

/** The responses of a result whose rows count up from 0. */
export function* resultOf(batches, rowCount = 1) {
  for (let index = 0; index < batches; index++) {
    const startOffset = index * rowCount;
    const r0 = new Int32Array(rowCount).map((_, row) => startOffset + row);
    const arrowBatch = { data: tableToIPC(tableFromArrays({ r0 })), rowCount, startOffset };
    yield { responseId: String(index), arrowBatch };
  }
  yield { responseId: "end", resultComplete: {} };
}

/** Passes connections on to a port of this machine, until they are cut. */
export async function cuttable(port) {
  const sockets = new Set();
  const proxy = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    cut();
    proxy.close();
  });
  return { port: proxy.address().port, cut };
}

/**
 * A Spark Connect server on loopback, for one test. A handler takes a request and gives a response or, for a stream, an
 * iterable of them. What it throws is the call's status.
 */
export async function mockSpark(handlers = {}, credentials = ServerCredentials.createInsecure()) {
  const events = new EventEmitter();
  const mock = {
    calls: [],
    /** Another value is a restart. */
    sessionId: randomUUID(),
    requests: (method) => mock.calls.filter((call) => call.method === method).map(({ request }) => request),
    async called(method, isWanted = () => true) {
      while (!mock.requests(method).some(isWanted)) await once(events, method);
      return mock.requests(method).find(isWanted);
    },
    handlers: {
      AnalyzePlan: () => ({
        sparkVersion: { version: "4.1.2" },
        serverSideSessionId: mock.sessionId,
        explain: { text: "== Physical Plan ==\n" },
      }),
      ExecutePlan: () => resultOf(3),
      Interrupt: ({ operationId }) => ({ interruptedIds: [operationId] }),
      ...handlers,
    },
  };
  const server = new Server({ "grpc.max_receive_message_length": -1 });
  for (const method of [...STREAMS, ...OTHERS]) {
    const isStream = STREAMS.includes(method);
    async function serve(call) {
      const { request, metadata } = call;
      mock.calls.push({ method, request, headers: metadata.getMap() });
      events.emit(method);
      try {
        if (request.observedSessionId && request.observedSessionId !== mock.sessionId)
          throw sparkFault("INVALID_HANDLE.SESSION_CHANGED");
        const answer = (await mock.handlers[method]?.(request)) ?? {};
        for await (const response of isStream ? answer : [answer])
          if (!call.write(response)) await once(call, "drain");
        call.end();
      } catch (fault) {
        call.emit("error", fault);
      }
    }
    server.register(
      `/spark.connect.SparkConnectService/${method}`,
      serve,
      (response) => encode(`${isStream ? "ExecutePlan" : method}Response`, response),
      (bytes) => protocol.lookupType(`${method}Request`).decode(bytes),
      "serverStream",
    );
  }
  const { port, cut } = await cuttable(
    await promisify(server.bindAsync).call(server, "127.0.0.1:0", credentials),
  );
  onTestFinished(() => server.forceShutdown());
  return Object.assign(mock, { port, cut, url: `sc://127.0.0.1:${port}` });
}
