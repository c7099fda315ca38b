// Calls to one server. No other file knows of gRPC.

import { setTimeout as delay } from "node:timers/promises";
import type * as Grpc from "@grpc/grpc-js";
import type { Root } from "protobufjs";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { onAbort } from "../../../memory/on-abort.ts";
import { MiB } from "../../../memory/sizes.ts";
import type { SparkAddress } from "./address.ts";
import type { ErrorInfo } from "./errors.ts";
import { RpcError } from "./errors.ts";
import { PROTOCOL } from "./protocol.ts";

const CONNECT_SECONDS = 5;
const RETRY_DELAYS_MS = [100, 400];

const CHANNEL_OPTIONS = {
  "grpc.max_receive_message_length": -1,
  // With a chunk or two, well within the 10 MB that Spark keeps to send again after a cut.
  "grpc-node.flow_control_window": 2 * MiB,
  // Spark sends something this often anyway, and hangs up on a client that pings much more.
  "grpc.keepalive_time_ms": 120_000,
  // The address alone says where calls go, and we decide what is sent again.
  "grpc.enable_http_proxy": 0,
  "grpc.service_config_disable_resolution": 1,
  "grpc.enable_retries": 0,
  "grpc.use_local_subchannel_pool": 1,
};

interface Libraries {
  readonly grpc: typeof Grpc;
  readonly protocol: Root;
}

let libraries: Libraries | undefined;

async function loadLibraries(): Promise<Libraries> {
  // A bundler leaves an import that it cannot resolve alone only inside a `try`.
  try {
    const [grpc, protobuf] = [await import("@grpc/grpc-js"), (await import("protobufjs")).default];
    return { grpc, protocol: protobuf.parse(PROTOCOL, { keepCase: true }).root };
  } catch (cause) {
    if (!/MODULE_NOT_FOUND/.test(String((cause as NodeJS.ErrnoException).code))) throw cause;
    const message = "Spark needs two more packages. Run: npm install @grpc/grpc-js protobufjs";
    throw new SpillwayError("INVALID_QUERY", message, { cause });
  }
}

function decode<Message>({ protocol }: Libraries, name: string, bytes: Uint8Array): Message {
  const type = protocol.lookupType(name);
  return type.toObject(type.decode(bytes), { longs: Number, arrays: true, objects: true }) as Message;
}

function faultOf(loaded: Libraries, { code, details, metadata }: Grpc.ServiceError): RpcError {
  const [status] = metadata.get("grpc-status-details-bin") as Buffer[];
  const info =
    status &&
    decode<{ details: { typeUrl?: string; value: Uint8Array }[] }>(loaded, "Status", status).details.find(
      ({ typeUrl }) => typeUrl?.endsWith("/google.rpc.ErrorInfo"),
    );
  return new RpcError(
    loaded.grpc.status[code],
    details,
    info && decode<ErrorInfo>(loaded, "ErrorInfo", info.value),
  );
}

export class Channel {
  readonly #address: SparkAddress;
  #client: Grpc.Client | undefined;

  constructor(address: SparkAddress) {
    this.#address = address;
  }

  /** Fails with an `RpcError`, or with the signal's reason. On the wire, a call with one response is a stream too. */
  async *stream<Response>(method: string, request: object, signal: AbortSignal): AsyncGenerator<Response> {
    libraries ??= await loadLibraries();
    signal.throwIfAborted();
    const loaded = libraries;
    const { grpc, protocol } = loaded;
    const { endpoint, usesTls, headers } = this.#address;
    this.#client ??= new grpc.Client(
      `dns:${endpoint}`,
      usesTls ? grpc.credentials.createSsl() : grpc.credentials.createInsecure(),
      CHANNEL_OPTIONS,
    );
    const client = this.#client;
    const metadata = new grpc.Metadata();
    for (const [name, value] of Object.entries(headers)) metadata.set(name, value);
    const sent = protocol.lookupType(`${method}Request`).encode(request).finish();
    const call = client.makeServerStreamRequest(
      `/spark.connect.SparkConnectService/${method}`,
      (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length),
      (bytes) => bytes,
      sent,
      metadata,
    );
    // A call that is cancelled fails when nobody listens any more.
    call.on("error", () => {});
    const stopListening = onAbort(signal, () => call.cancel());
    let isSilent = false;
    let seconds = 0;
    // Counted in ticks, so that time in which this thread was busy is not held against the server.
    const timer = setInterval(() => {
      const isConnecting =
        client === this.#client &&
        client.getChannel().getConnectivityState(false) === grpc.connectivityState.CONNECTING;
      isSilent ||= isConnecting && ++seconds === CONNECT_SECONDS;
      if (isSilent) call.cancel();
    }, 1000).unref();
    const answered = method === "ReattachExecute" ? "ExecutePlan" : method;
    try {
      for await (const bytes of call) {
        signal.throwIfAborted();
        yield decode<Response>(loaded, `${answered}Response`, bytes);
      }
    } catch (thrown) {
      signal.throwIfAborted();
      const fault = isSilent
        ? new RpcError("SILENT", `no answer in ${CONNECT_SECONDS} seconds`)
        : thrown instanceof Error && "metadata" in thrown
          ? faultOf(loaded, thrown as Grpc.ServiceError)
          : new RpcError("UNIMPLEMENTED", "its answer cannot be read");
      // A client that has failed to connect fails every call for a while, even if the server is back.
      if (fault.isCut && client === this.#client) this.close();
      throw fault;
    } finally {
      clearInterval(timer);
      stopListening();
      call.cancel();
    }
  }

  /** For a call that does no harm if it arrives twice. */
  async call<Response>(method: string, request: object, signal: AbortSignal): Promise<Response> {
    for (let failures = 0; ; failures++) {
      try {
        let answer: Response | undefined;
        for await (answer of this.stream<Response>(method, request, signal));
        if (answer === undefined) throw new RpcError("UNIMPLEMENTED", "its answer is empty");
        return answer;
      } catch (thrown) {
        const mayRetry = thrown instanceof RpcError && thrown.isCut && thrown.status !== "SILENT";
        if (!mayRetry || failures === RETRY_DELAYS_MS.length) throw thrown;
        await delay(RETRY_DELAYS_MS[failures]);
      }
    }
  }

  /** Calls that are under way go on. A later one connects again. */
  close(): void {
    this.#client?.close();
    this.#client = undefined;
  }
}
