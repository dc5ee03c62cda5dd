import { expect, test } from "vitest";
import { LABEL } from "../../base/labels.js";
import { mayBeStarting } from "./resume.js";

test.each([
  ["apiserver", "running", "2026-01-01T11:59:50.123456789Z", true],
  ["etcd", "running", "2026-01-01T11:58:00Z", true],
  ["apiserver", "restarting", "2026-01-01T09:00:00Z", true],
  ["apiserver", "running", "2026-01-01T11:50:00Z", false],
  ["apiserver", "running", undefined, false],
  ["cluster-api", "running", "2026-01-01T11:59:50Z", false],
])("at noon, with %s %s since %s, a command waits for the API: %s", (part, state, startedAt, expected) => {
  const container = { labels: { [LABEL.part]: part }, state, startedAt };
  expect(mayBeStarting(container, Date.parse("2026-01-01T12:00:00Z"))).toBe(expected);
});
