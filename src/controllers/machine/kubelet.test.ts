import { expect, test, vi } from "vitest";
import { FakeClock, testContext } from "../../../test/support/context.js";
import { toBase64 } from "../../base/text.js";
import { Operations } from "../operations.js";
import { kubeletCondition } from "./kubelet.js";

const END = `99.1 n kubelet[9]: "Failed to start ContainerManager" err=swordfish hun@ter
99.2 n systemd[1]: kubelet.service: Failed with result 'exit-code'.\n`;

function bootstrapped() {
  const clock = new FakeClock();
  const ctx = testContext(clock);
  const node = { ends: 0, exitCode: 0 };
  const exec = vi.fn<() => Promise<object>>(async () => ({
    exitCode: node.exitCode,
    stdout: Buffer.from(`100\n1\n${END.repeat(node.ends)}`),
    stderr: Buffer.alloc(0),
  }));
  const value = toBase64("#cloud-config\nwrite_files: [{ path: /word, content: swordfish }]\nruncmd: [join]");
  const settings = { env: { HTTPS_PROXY: "bob:hun@ter@proxy:3128" } };
  const env = { settings, runtime: { exec }, client: { get: async () => ({ data: { value } }) } };
  const scope = {
    env,
    operations: new Operations(() => {}),
    key: "m",
    infraMachine: { metadata: { name: "m" } },
    container: { id: "1", name: "n", addresses: {} },
  };
  const after = async (ms) => {
    kubeletCondition(scope, ctx);
    await clock.advance(ms);
    return kubeletCondition(scope, ctx);
  };
  return { node, exec, after };
}

test("a kubelet that fails after the bootstrap is reported, with no secret, until it stays up", async () => {
  const { node, after } = bootstrapped();
  node.ends = 6;
  expect(await after(100_000)).toMatchObject({
    type: "Ready",
    reason: "KeepsFailing",
    message: expect.stringContaining('"Failed to start ContainerManager" err=[redacted] [redacted]'),
  });
  node.ends = 0;
  expect(await after(10_000)).toBeUndefined();
});

test.each([
  ["runs", 0],
  ["cannot be looked at", 127],
])("one that %s is no fault, and is soon left alone", async (_, exitCode) => {
  const { node, exec, after } = bootstrapped();
  node.exitCode = exitCode;
  expect(await after(60_000)).toBeUndefined();
  exec.mockClear();
  expect([await after(600_000), exec.mock.calls]).toEqual([undefined, []]);
});
