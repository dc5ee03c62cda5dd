import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { KIND, specFor, writeAddOns } from "../../../test/support/configs.js";
import { scratch } from "../../../test/support/context.js";
import { createAuthority } from "../../base/certificates.js";
import { systemClock } from "../../base/clock.js";

test("~ is the user's home in every path of a file and of a flag, but only as a whole first part", async () => {
  const [home, directory] = [scratch(), scratch()];
  vi.stubEnv("HOME", home);
  onTestFinished(() => void vi.unstubAllEnvs());
  writeFileSync(join(home, "root.pem"), (await createAuthority("test", systemClock)).cert);
  const addOns = writeAddOns(join(home, "net.yaml"), join(home, "p.yaml"));
  const text = 'mounts: ["~/data:/data", "~:/me", "~a:/a", "./~:/b"]\ncni: ~/net.yaml\ncaCerts: [~/root.pem]';
  const spec = await specFor(text, { mounts: ["~/flag:/flag"], providers: ["~/p.yaml"] }, directory);
  expect(spec).toMatchObject(addOns);
  expect(spec.values.settings.caCertificates).toHaveLength(1);
  expect(spec.values.mounted).toEqual([
    join(home, "data"),
    home,
    join(directory, "~a"),
    join(directory, "~"),
    join(home, "flag"),
  ]);
  const { values } = await specFor(`${KIND}nodes: [{ extraMounts: [{ hostPath: ~/k, containerPath: /k }] }]`);
  expect(values.controlPlane.machine.extraMounts[0].hostPath).toBe(join(home, "k"));
});
