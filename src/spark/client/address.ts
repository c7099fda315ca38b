// Spark Connect's `sc://` addresses.

import { SpillwayError } from "../../../errors/spillway-error.ts";

const DEFAULT_PORT = 15002;
const ADDRESS = /^sc:\/\/(\[[\da-fA-F:.]+\]|[\w.-]+)(?::(\d{1,5}))?(?:\/(?:;(.*))?)?$/s;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const LONGEST_USER_AGENT = 2048;

export interface SparkAddress {
  /** The host and the port, which is all that a message may show. */
  readonly endpoint: string;
  readonly usesTls: boolean;
  readonly userId: string;
  readonly userAgent: string;
  /** Of a session that is not ours alone. */
  readonly sessionId: string | undefined;
  readonly token: string | undefined;
  /** Sent with every call. */
  readonly headers: Readonly<Record<string, string>>;
}

/** Shows no part of the address, since a mistake can put the token anywhere in it. */
function badAddress(problem: string): SpillwayError {
  const example = "sc://host:15002 or sc://host:443/;use_ssl=true;token=SECRET";
  return new SpillwayError("INVALID_QUERY", `The address of Spark ${problem}. Write it as ${example}.`);
}

function toParameter(text: string): [name: string, value: string] {
  const [, name, value] = /^([\w.-]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw badAddress("has a parameter that is not name=value");
  try {
    return [name.toLowerCase(), decodeURIComponent(value)];
  } catch {
    throw badAddress("has a % that begins no escape");
  }
}

export function parseAddress(address: unknown, env = process.env): SparkAddress {
  const [, host, port = DEFAULT_PORT, parameters = ""] =
    (typeof address === "string" && ADDRESS.exec(address)) || [];
  const endpoint = `${host}:${Number(port)}`;
  if (host === undefined || Number(port) === 0 || !URL.canParse(`sc://${endpoint}`))
    throw badAddress("is not valid");
  const {
    use_ssl: useSsl = "false",
    token = env.SPARK_CONNECT_AUTHENTICATE_TOKEN || undefined,
    user_id: userId = env.SPARK_USER ?? env.USER ?? "spillway",
    user_agent: userAgent = "spillway",
    session_id: sessionId,
    ...others
  }: Partial<Record<string, string>> = Object.fromEntries(
    parameters.split(";").filter(Boolean).map(toParameter),
  );
  if (!/^(true|false)$/i.test(useSsl)) throw badAddress("has a use_ssl that is neither true nor false");
  if (token === "") throw badAddress("has an empty token");
  if (sessionId !== undefined && !UUID.test(sessionId)) throw badAddress("has a session_id that is no UUID");
  if (userAgent.length > LONGEST_USER_AGENT)
    throw badAddress(`has a user_agent of over ${LONGEST_USER_AGENT} characters`);
  const headers = { ...others, ...(token && { authorization: `Bearer ${token}` }) } as Record<string, string>;
  if (Object.entries(headers).some(([name, value]) => name.endsWith("-bin") || /[^ -~]/.test(value)))
    throw badAddress("has a token or a header that is not printable ASCII");
  // A token must not cross a network in the clear.
  const usesTls = useSsl.toLowerCase() === "true" || (token !== undefined && host !== "localhost");
  return { endpoint, usesTls, userId, userAgent, sessionId, token, headers };
}
