import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { scratch } from "../../test/support/context.js";
import { isAbandoned, leasePath, writeLease } from "./leases.js";

test("a lease is abandoned only when it is old and its process is gone, and never if a newer capd wrote it", async () => {
  const [home, now] = [scratch(), Date.now()];
  const gone = spawnSync(process.execPath, ["-e", "0"]).pid;
  for (const [id, pid] of Object.entries({ alive: process.pid, gone, newer: gone }))
    await writeLease(home, id, { pid, engine: {} });
  writeFileSync(leasePath(home, "newer"), JSON.stringify({ format: 2, pid: gone }));
  const at = (time) =>
    Promise.all(["alive", "gone", "newer", "absent"].map((id) => isAbandoned(home, id, time)));
  expect(await at(now)).toEqual([false, false, false, false]);
  expect(await at(now + 120_000)).toEqual([false, true, false, false]);
});
