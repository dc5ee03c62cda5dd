import { utimes } from "node:fs/promises";
import { sleep } from "../base/context.js";
import { lines } from "../base/streams.js";
import { holdPlane, retirePlane } from "../local/operations/temporary.js";
import { Calls, LONG_MS } from "./calls.js";
import { leaseIds, leasePath, TOUCH_MS } from "./leases.js";
import { reap, reapAbandoned } from "./reap.js";
import type { Place } from "./types.js";

/**
 * A process that outlives a test process, to clean up after it. Its input is a `Place` in JSON and then a lease's id on
 * each line, and it ends when that process does, in whatever way.
 */

/** The next test file may be about to start, and would wait long for a new plane. */
const LINGER_MS = 10_000;
const ATTEMPTS = 3;
const HOLD_MS = 60_000;

let calls: Calls | undefined;
const ids: string[] = [];
const touching = setInterval(() => {
  const now = new Date();
  for (const id of ids) utimes(leasePath(calls?.session.home ?? "", id), now, now).catch(() => undefined);
}, TOUCH_MS);
const holding = setInterval(() => {
  const { session } = calls ?? {};
  if (session) calls?.run("holding", {}, HOLD_MS, (ctx) => holdPlane(session, ctx)).catch(() => undefined);
}, HOLD_MS);

for await (const line of lines(process.stdin)) {
  if (calls) ids.push(line);
  else calls = new Calls(JSON.parse(line) as Place);
}

clearInterval(holding);
const { session } = calls ?? process.exit();
for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
  const done = await calls
    ?.run("cleaning up", {}, LONG_MS, async (ctx, left) => {
      if (attempt > 1) await sleep(LINGER_MS, ctx);
      await Promise.all(ids.map((id) => reap(session, id, left(), ctx)));
      await reapAbandoned(session, left(), ctx);
      await sleep(LINGER_MS, ctx);
      await retirePlane(session, async () => (await leaseIds(session.home)).length > 0, ctx);
    })
    .then(
      () => true,
      () => false,
    );
  if (done) break;
}
clearInterval(touching);
