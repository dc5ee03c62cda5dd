import { expect, test } from "vitest";
import { lastWordsOf } from "./kubelet.js";

const HEADER = "E0101 10:00:00.879763   16238 run.go:72] ";
const BAD_FLAG = '"command failed" err="failed to parse kubelet flag: unknown flag: --nope"';
const EXITED = "kubelet.service: Main process exited, code=exited, status=1/FAILURE";
const FAILED = "kubelet.service: Failed with result 'exit-code'.";

/** A start each second from 101 on, in which the kubelet says these lines and ends. */
function printed({ starts = 5, says = [HEADER + BAD_FLAG], configuredAt = 100, now = 106 }) {
  const runs = Array.from({ length: starts }, (_, index) => [
    `${101 + index}.1 node systemd[1]: Started kubelet.service - kubelet: The Kubernetes Node Agent.`,
    ...says.map((line) => `${101 + index}.2 node kubelet[${200 + index}]: ${line}`),
    `${101 + index}.3 node systemd[1]: ${EXITED}`,
    `${101 + index}.3 node systemd[1]: ${FAILED}`,
  ]);
  return [now, configuredAt, ...runs.flat(), `${now}.0 node kubelet[300]: a start that has not ended`].join(
    "\n",
  );
}

test.each([
  ["has no configuration yet", { starts: 50, configuredAt: "" }],
  ["failed before it had its configuration", { starts: 50, configuredAt: 148, now: 151 }],
  ["has never failed", { starts: 0 }],
  ["has failed a few times", { starts: 4 }],
  ["has stayed up since", { starts: 9, now: 130 }],
])("there is no fault in a kubelet that %s", (_, journal) => {
  expect(lastWordsOf(printed(journal))).toBeUndefined();
});

const MANAGER = '"Failed to start ContainerManager" err="invalid Node Allocatable configuration"';

test.each([
  ["its error", ["Flag --x has been deprecated", HEADER + BAD_FLAG], [BAD_FLAG]],
  [
    "an error of several lines",
    [`${HEADER}"command failed" err=<`, "        failed to validate kubelet flags", " >"],
    ['"command failed" err=<', "        failed to validate kubelet flags", " >"],
  ],
  ["the error that ended it, of many", [`${HEADER}"Unable to register node"`, HEADER + MANAGER], [MANAGER]],
  ["the head of a panic", ["panic: nil map", "a", "b", "c", "d"], ["panic: nil map", "a", "b", "c"]],
  ["what systemd saw, if it names no cause", ["one", "two"], ["one", "two", EXITED, FAILED]],
])("of one that fails at every start, we show %s", (_, says, expected) => {
  expect(lastWordsOf(printed({ says }))).toEqual(expected);
});
