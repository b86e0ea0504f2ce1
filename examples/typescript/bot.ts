// A RIMBA bot: `predict SENDER COIN AMOUNT_RAW`, `follow CURSOR_FILE` or `forecast CURSOR_FILE`.

import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { timestampMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError, createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";

import { NaturalistService } from "./gen/rimba/v1/naturalist_pb.js";
import { type Call, type ChainStatus, RoundStateSchema } from "./gen/rimba/v1/round_pb.js";

const baseUrl = process.env.RIMBA_SERVER ?? "http://127.0.0.1:50051";
const key = process.env.RIMBA_API_KEY;
const auth = { headers: new Headers(key ? { authorization: `Bearer ${key}` } : {}) };
const client = createClient(NaturalistService, createGrpcTransport({ baseUrl, pingIntervalMs: 30_000 }));

function show(call: Call): void {
  console.log(`call ${call.roundId} ${call.probability.toFixed(2)} ${call.species}`);
}

/** Asks about a transfer, has it tracked, and waits for the chain to grade it. */
async function predict(sender: string, coinType: string, amountRaw: string): Promise<void> {
  const { call } = await client.predict({ sender, coinType, amountRaw, track: true, requestId: randomUUID() }, auth);
  if (!call) throw new Error("Predict answered without a call");
  show(call);
  const { round } = await client.resolve({ roundId: call.roundId, wait: { seconds: 20n * 60n } }, auth);
  console.log(`outcome ${call.roundId} ${RoundStateSchema.value[round?.state ?? 0].name}`);
}

/** Puts the bot's own probability on the leaderboard. */
async function forecast(call: Call): Promise<void> {
  const probability = call.senderSeenBefore ? 0.6 : 0.3; // Your model goes here.
  try {
    const request = { roundId: call.roundId, probability, bot: "typescript-example" };
    console.log(`accepted ${call.roundId} as ${(await client.submitForecast(request, auth)).bot}`);
  } catch (error) {
    const { code, rawMessage } = ConnectError.from(error);
    if (code !== Code.FailedPrecondition && code !== Code.AlreadyExists) throw error;
    console.log(`refused ${call.roundId} ${rawMessage}`);
  }
}

/** A call is worth acting on until the chain passes its deadline, even if it was `replayed` after a restart. */
function isLive({ deadline }: Call, chain?: ChainStatus): boolean {
  const now = chain?.checkpointTime ? timestampMs(chain.checkpointTime) : 0;
  return deadline !== undefined && timestampMs(deadline) > now;
}

/** Acts on each live call, saving the cursor after each event. */
async function follow(cursorFile: string, act: (call: Call) => void | Promise<void>): Promise<never> {
  // A broken connection shows as one of the last three. OUT_OF_RANGE never mends, so it ends the bot.
  const passing = [Code.Unavailable, Code.ResourceExhausted, Code.Aborted, Code.Internal, Code.Canceled];
  for (let pause = 1; ; pause = Math.min(pause * 2, 30)) {
    const afterCursor = existsSync(cursorFile) ? readFileSync(cursorFile, "utf8").trim() : "";
    try {
      for await (const { event, chain, cursor } of client.subscribeCalls({ afterCursor }, auth)) {
        if (event.case === "call" && !isLive(event.value, chain)) console.log(`skipped ${event.value.roundId}`);
        else if (event.case === "call") await act(event.value);
        else if (event.case === "heartbeat" && event.value.gap)
          console.log(`gap ${event.value.gap.firstCheckpoint} to ${event.value.gap.lastCheckpoint}`);
        // A rename is atomic, so a crash leaves no half-written cursor.
        writeFileSync(`${cursorFile}.new`, cursor);
        renameSync(`${cursorFile}.new`, cursorFile);
        pause = 1;
      }
    } catch (error) {
      if (!(error instanceof ConnectError && passing.includes(error.code))) throw error;
      console.error(`retry in ${pause} s: ${error.message}`);
    }
    await sleep(pause * 1000);
  }
}

const [command, ...rest] = process.argv.slice(2);
if (command === "predict" && rest.length === 3) await predict(rest[0], rest[1], rest[2]);
else if (command === "follow" && rest.length === 1) await follow(rest[0], show);
else if (command === "forecast" && rest.length === 1) await follow(rest[0], forecast);
else throw new Error("usage: predict SENDER COIN AMOUNT_RAW | follow CURSOR_FILE | forecast CURSOR_FILE");
