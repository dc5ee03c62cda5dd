import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { KIND, requestFor } from "../../../test/support/configs.js";
import { scratch } from "../../../test/support/context.js";
import { createAuthority } from "../../base/certificates.js";
import { systemClock } from "../../base/clock.js";

test("~ is the user's home in every path of a file and of a flag, but only as a whole first part", async () => {
  const [home, directory] = [scratch(), scratch()];
  vi.stubEnv("HOME", home);
  onTestFinished(() => void vi.unstubAllEnvs());
  writeFileSync(join(home, "root.pem"), (await createAuthority("test", systemClock)).cert);
  const text = 'mounts: ["~/data:/data", "~:/me", "~a:/a", "./~:/b"]\ncni: ~/net.yaml\ncaCerts: [~/root.pem]';
  const request = await requestFor(text, { mounts: ["~/flag:/flag"], providers: ["~/p.yaml"] }, directory);
  expect(request).toMatchObject({ cni: join(home, "net.yaml"), providers: [join(home, "p.yaml")] });
  expect(request.outfit.settings.caCertificates).toHaveLength(1);
  expect(request.outfit.mounted).toEqual([
    join(home, "data"),
    home,
    join(directory, "~a"),
    join(directory, "~"),
    join(home, "flag"),
  ]);
  const { outfit } = await requestFor(
    `${KIND}nodes: [{ extraMounts: [{ hostPath: ~/k, containerPath: /k }] }]`,
  );
  expect(outfit.controlPlane.machine.extraMounts[0].hostPath).toBe(join(home, "k"));
});
