import { expect, test } from "vitest";
import { createAuthority } from "../base/certificates.js";
import { systemClock } from "../base/clock.js";
import { contentFaults } from "./content-validation.js";

const { cert, key } = await createAuthority("test", systemClock);

test("sound texts pass", () => {
  expect(
    contentFaults({
      caCertificates: [`# ours\n${cert}\n${cert}`],
      containerdPatches: ["a = 1"],
      kubeletConfiguration: "maxPods: 1",
    }),
  ).toEqual([]);
});

test.each([
  [
    "text",
    { caCertificates: [cert, "hunter2"] },
    "caCertificates[1]: must hold certificates in PEM, and no key",
  ],
  ["a key", { caCertificates: [cert + key] }, "caCertificates[0]: must hold certificates in PEM, and no key"],
  [
    "half a certificate",
    { caCertificates: [cert.slice(0, 200)] },
    "caCertificates[0]: must hold certificates in PEM, and no key",
  ],
  [
    "bad TOML",
    { containerdPatches: ["a = 1\npassword = hunter2"] },
    "containerdPatches[0]: is not valid TOML at its line 2",
  ],
  ["a list", { kubeletConfiguration: "- a" }, "kubeletConfiguration: must be one YAML mapping"],
  [
    "two documents",
    { kubeProxyConfiguration: "a: 1\n---\nb: 2" },
    "kubeProxyConfiguration: must be one YAML mapping",
  ],
])("%s is refused by its field, and not quoted", (_, settings, fault) => {
  expect(contentFaults(settings)).toEqual([fault]);
});
