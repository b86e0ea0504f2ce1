// Runs the built binary on a simulated chain, on loopback.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const KEY = "a-key-for-the-tests-only";
const GROWN_ROUNDS = 400;

/** Gives the first truthy value of `probe`. */
export async function until(what, probe, patience = 60_000) {
  for (const deadline = Date.now() + patience; Date.now() < deadline; await sleep(50)) {
    const value = await probe();
    if (value) return value;
  }
  assert.fail(`gave up waiting until ${what}`);
}

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "rimba-web-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A process that ends with the test. It inherits no setting or secret of RIMBA's. */
export function run(t, [program, ...args], variables = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(RIMBA|TATUM|MEMWAL|OTEL)_/.test(name));
  const child = spawn(program, args, { env: { ...Object.fromEntries(inherited), ...variables } });
  const ended = once(child, "close").then(([code]) => code);
  const running = {
    output: "",
    ended,
    hasEnded: () => child.exitCode !== null || child.signalCode !== null,
    stop: (signal = "SIGTERM") => (child.kill(signal), ended),
  };
  for (const pipe of [child.stdout, child.stderr]) pipe.on("data", (text) => (running.output += text));
  t.after(() => running.stop());
  return running;
}

/** Below the range that outgoing connections take, so that it is still free after a restart. */
async function freePort() {
  for (;;) {
    const port = 21_000 + Math.floor(Math.random() * 1_000);
    const server = createServer().listen(port, "127.0.0.1");
    if (await once(server, "listening").catch(() => false))
      return new Promise((done) => server.close(() => done(port)));
  }
}

/** `rimba up` on free ports. `chainFlags` is given the arguments of `start`. */
async function startServer(t, chainFlags, { dataDir, variables = {} }) {
  assert.ok(process.env.RIMBA_BIN, "set RIMBA_BIN to the built rimba binary");
  const grpc = `127.0.0.1:${await freePort()}`;
  let http = grpc;
  while (http === grpc) http = `127.0.0.1:${await freePort()}`;
  const headers = variables.RIMBA_API_KEYS ? { authorization: `Bearer ${KEY}` } : {};
  let running;
  const server = {
    url: `http://${http}`,
    grpcUrl: `http://${grpc}`,
    stop: (signal) => running.stop(signal),
    post: (route, body) => fetch(`${server.url}/v1/${route}`, { method: "POST", headers, body: JSON.stringify(body) }),
    get: async (route, body = {}) => (await server.post(route, body)).json(),
    async start(...choices) {
      const flags = ["--listen", grpc, "--http-listen", http, ...(dataDir ? ["--data-dir", dataDir] : [])];
      running = run(t, [process.env.RIMBA_BIN, "up", ...chainFlags(...choices), ...flags], variables);
      const isReady = () => {
        assert.ok(!running.hasEnded(), `the server ended: ${running.output}`);
        return fetch(`${server.url}/readyz`).then(
          ({ ok }) => ok,
          () => false,
        );
      };
      await until("the server is ready", isReady, 300_000);
    },
  };
  await server.start();
  return server;
}

export function startDemo(t, { speed = 60, ...options } = {}) {
  return startServer(t, (seed = 1) => ["--demo", "--speed", `${speed}`, "--seed", `${seed}`], options);
}

/**
 * A demo whose ledger already has a few hundred rounds. Growing one is slow, so it is done once for each binary,
 * and kept where `npm ci` clears it.
 */
export async function startGrownDemo(t, options) {
  const { size, mtimeMs } = statSync(process.env.RIMBA_BIN);
  const grown = join(import.meta.dirname, `../../node_modules/.cache/rimba-ledger-${size}-${mtimeMs}`);
  const dataDir = temporaryFolder();
  if (existsSync(grown)) cpSync(grown, dataDir, { recursive: true });
  else {
    const fast = await startDemo(t, { speed: 5_000, dataDir });
    await until("the ledger has grown", async () => (await fast.get("status")).rounds >= GROWN_ROUNDS, 300_000);
    await fast.stop();
    cpSync(dataDir, grown, { recursive: true });
  }
  return startDemo(t, { ...options, dataDir });
}

/** A stand-in node, whose chain goes on while a server is stopped. It gives a function that starts a server on it. */
export async function startNode(t, flags) {
  const address = `127.0.0.1:${await freePort()}`;
  run(t, [process.env.RIMBA_BIN, "stand-in", "--listen", address, ...flags]);
  return (variables) =>
    startServer(t, () => ["--chain-url", `http://${address}`], { dataDir: temporaryFolder(), variables });
}
