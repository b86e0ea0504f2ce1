// Runs the built binary on a simulated chain, on loopback.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const KEY = "a-key-for-the-tests-only";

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

export async function startDemo(t, { speed = 60, dataDir, variables = {} } = {}) {
  assert.ok(process.env.RIMBA_BIN, "set RIMBA_BIN to the built rimba binary");
  const grpc = `127.0.0.1:${await freePort()}`;
  let http = grpc;
  while (http === grpc) http = `127.0.0.1:${await freePort()}`;
  const headers = variables.RIMBA_API_KEYS ? { authorization: `Bearer ${KEY}` } : {};
  let server;
  const demo = {
    url: `http://${http}`,
    grpcUrl: `http://${grpc}`,
    stop: (signal) => server.stop(signal),
    post: (route, body) => fetch(`${demo.url}/v1/${route}`, { method: "POST", headers, body: JSON.stringify(body) }),
    get: async (route, body = {}) => (await demo.post(route, body)).json(),
    async start(seed = 1) {
      const flags = ["--speed", `${speed}`, "--seed", `${seed}`, "--listen", grpc, "--http-listen", http];
      server = run(
        t,
        [process.env.RIMBA_BIN, "up", "--demo", ...flags, ...(dataDir ? ["--data-dir", dataDir] : [])],
        variables,
      );
      const isReady = () => {
        assert.ok(!server.hasEnded(), `the demo ended: ${server.output}`);
        return fetch(`${demo.url}/readyz`).then(
          ({ ok }) => ok,
          () => false,
        );
      };
      await until("the demo is ready", isReady, 300_000);
    },
  };
  await demo.start();
  return demo;
}
