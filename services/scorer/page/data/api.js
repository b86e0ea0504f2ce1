// The scorer's JSON routes. URLs are relative, so the page also works under a proxy's prefix.

const KEY_ITEM = "rimba-api-key";
const TIMEOUT_MS = 20_000;

/** An error that the server answered, with gRPC's name for its code. */
export class Refusal extends Error {
  /** @param {{code: string, message: string}} body */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export const savedKey = () => sessionStorage.getItem(KEY_ITEM);

/** @param {string | null} key */
export function saveKey(key) {
  if (key) sessionStorage.setItem(KEY_ITEM, key);
  else sessionStorage.removeItem(KEY_ITEM);
}

/** @param {string} route @param {Record<string, string>} query */
export const address = (route, query) => `v1/${route}?${new URLSearchParams(query)}`;

/** @param {string} route @param {Record<string, string>} query @param {AbortSignal} [signal] */
export async function request(route, query, signal, key = savedKey()) {
  const headers = new Headers(key ? { authorization: `Bearer ${key}` } : {});
  const response = await fetch(address(route, query), { headers, signal, cache: "no-store" });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const unexplained = { code: "UNKNOWN", message: `the server answered ${response.status}` };
  throw new Refusal(await response.json().catch(() => unexplained));
}

/**
 * @template {keyof Api.Routes} R
 * @param {R} route
 * @param {Record<string, string>} [query]
 * @returns {Promise<Api.Routes[R]>}
 */
export async function get(route, query = {}) {
  return (await request(route, query, AbortSignal.timeout(TIMEOUT_MS))).json();
}

/** Rejects unless the server accepts the key. @param {string | null} key */
export async function checkKey(key) {
  await (await request("status", {}, AbortSignal.timeout(TIMEOUT_MS), key)).text();
}

/** Empty if the server did not answer. @param {unknown} error */
export const refusalCode = (error) => (error instanceof Refusal ? error.code : "");

/** The field of the request that the server refused, such as `minUsd`, or an empty text. @param {unknown} error */
export function refusedField(error) {
  const field = error instanceof Refusal ? /^(\w+)[: ]/.exec(error.message)?.[1] : "";
  return (field ?? "").replace(/_(\w)/g, (_, letter) => letter.toUpperCase());
}

/** Whether the request itself is wrong, so that trying it again cannot help. @param {unknown} error */
export const isFinal = (error) => ["INVALID_ARGUMENT", "NOT_FOUND"].includes(refusalCode(error));

/** A failure as a sentence. The server's own messages name fields and methods, so they are not shown. @param {unknown} error */
export function explain(error) {
  const code = refusalCode(error);
  if (!code) return "The server cannot be reached.";
  if (isFinal(error)) return "The address or a filter is not valid.";
  if (code === "UNAUTHENTICATED") return "The server needs a key.";
  return code === "RESOURCE_EXHAUSTED" ? "The server is busy." : "The server could not answer.";
}
