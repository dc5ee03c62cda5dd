import { onTestFinished, test } from "vitest";
import * as suite from "../../src/runtime/index.js";

export function register(cases: suite.ContractCase[]) {
  for (const { name, run } of cases) {
    // oxlint-disable-next-line vitest/expect-expect, vitest/valid-title -- the case has the assertions
    test(name, ({ signal }) => {
      const running = run({ signal });
      // After a time-out too, the next test waits until this one has cleaned up.
      onTestFinished(() => running.catch(() => {}));
      return running;
    });
  }
}

export const runtimeContract = (open, wanted = (_name: string) => true) =>
  register(suite.runtimeContract(open).filter(({ name }) => wanted(name)));

export const isPrivileged = (name: string) => name.includes("privileged");
