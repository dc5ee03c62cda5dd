import { expect, test } from "vitest";
import { signatureOf } from "./failures.js";

test.each([
  ["container 3f9a1c0be2d4 failed", "container abcdefabcdef failed"],
  ["pod 1b4e28ba-2fa1-11d2-883f-0016d3cca427 is gone", "pod 9c5b94b1-abcd-49bb-beef-8e8fc24abf80 is gone"],
  ["dial tcp 172.18.128.7:6443: refused", "dial tcp 10.0.0.12:443: refused"],
  ["no route to [fc00:f853:ccd:e793::a]:80", "no route to [fd12::3]:8080"],
  ["at 2026-01-01T10:00:00Z: denied", "at 2026-01-01T10:00:31.25Z: denied"],
  ["gave up after 900ms", "gave up after 1m2.5s"],
  ["worker-x7k2p is invalid", "worker-bcdfg is invalid"],
  ["cannot write /tmp/tmp.AbCdEfGhIj", "cannot write /tmp/tmp.x9YzQ1"],
])("%j and %j are the same failure", (one, other) => {
  expect(signatureOf(one)).toBe(signatureOf(other));
});

test.each([
  ["dial tcp 10.0.0.1:80: refused", "dial tcp 10.0.0.1:80: timed out"],
  ["cannot read /etc/hosts", "cannot read /etc/fstab"],
  ["cannot create web-1", "cannot start web-1"],
])("%j and %j are not", (one, other) => {
  expect(signatureOf(one)).not.toBe(signatureOf(other));
});
