import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { FakeClock, testContext, until } from "../../test/support/context.js";
import { testServer } from "../../test/support/http.js";
import { untilAborted, type Context } from "../base/context.js";
import { KubeClient } from "./client.js";
import { whileLeading } from "./leader.js";

const RETRY_MS = 2000;
const ELECTION = {
  lease: { name: "l", namespace: "n" },
  identity: "me",
  leaseMs: 15_000,
  renewDeadlineMs: 10_000,
  retryMs: RETRY_MS,
};

/** Knows when the candidate has ended an attempt, since it then asks for a pause. */
class WatchedClock extends FakeClock {
  pauses = 0;

  after(ms: number, callback: () => void) {
    if (ms === RETRY_MS) this.pauses++;
    return super.after(ms, callback);
  }
}

/** A candidate for a free Lease. The server holds back its answers to the requests of these numbers, from 1. */
async function election(...heldBack: number[]) {
  const lease = { metadata: { ...ELECTION.lease, resourceVersion: "1" }, spec: {} };
  const held: (() => void)[] = [];
  let requests = 0;
  async function serve(request, response) {
    if (request.method === "PATCH") Object.assign(lease.spec, (await json(request)).spec);
    const answer = () => response.end(JSON.stringify(lease));
    if (heldBack.includes(++requests)) held.push(answer);
    else answer();
  }
  const { url } = await testServer((request, response) => void serve(request, response));
  const clock = new WatchedClock();
  const seen: { term?: Context } = {};
  const client = new KubeClient({ server: url, options: () => ({}) });
  const lead = (term: Context) => untilAborted((seen.term = term));
  const outcome = whileLeading(client, ELECTION, lead, testContext(clock)).catch((error) => error);
  return {
    clock,
    outcome,
    leads: () => seen.term?.signal.aborted === false,
    paused: (times: number) => until(() => expect(clock.pauses).toBe(times), 3000),
    holding: (count: number) => until(() => held[count - 1] ?? Promise.reject(new Error("no request")), 3000),
  };
}

test.each([
  ["read", 3],
  ["write", 4],
])("a leader keeps its Lease when one %s hangs", async (_, hanging) => {
  const { clock, leads, paused, holding } = await election(hanging);
  await paused(1);
  await clock.advance(RETRY_MS);
  await holding(1);
  await clock.advance(5000);
  await paused(2);
  await clock.advance(RETRY_MS);
  await paused(3);
  await clock.advance(1500);
  expect(leads()).toBe(true);
});

test("a candidate whose request hangs tries again in time", async () => {
  const { clock, leads, paused, holding } = await election(1);
  await holding(1);
  await clock.advance(5000);
  await paused(1);
  await clock.advance(RETRY_MS);
  await paused(2);
  expect(leads()).toBe(true);
});

test.each([
  ["takes", 2],
  ["renews", 4],
])("the deadline counts from the sending of the write that %s the Lease", async (_, slow) => {
  const { clock, outcome, leads, paused, holding } = await election(slow, slow + 1);
  if (slow > 2) await paused(1).then(() => clock.advance(RETRY_MS));
  const answer = await holding(1);
  await clock.advance(4000);
  answer();
  await paused(slow / 2);
  await clock.advance(RETRY_MS);
  await holding(2);
  await clock.advance(3999);
  expect(leads()).toBe(true);
  await clock.advance(1);
  expect(leads()).toBe(false);
  expect((await outcome).message).toBe("lost the leader's Lease l");
});
