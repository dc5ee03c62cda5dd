import { runtimeContract, type RuntimeHarness } from "../../src/runtime/index.js";

const spec = (change) => (runtime) => ({ create: (given, ctx) => runtime.create(change(given), ctx) });
const set = (fields) => spec((given) => ({ ...given, ...fields }));
const without = (field) => set({ [field]: undefined });
const each = (list, change) => spec((given) => ({ ...given, [list]: given[list]?.flatMap(change) }));
const mount = (type, change) => each("mounts", (given) => (given.type === type ? change(given) : given));
const limit = (field) => spec((given) => ({ ...given, limits: { ...given.limits, [field]: undefined } }));
const mode = (bits) => (runtime) => ({
  putFiles: (name, files, ctx) =>
    runtime.putFiles(
      name,
      files.map((file) => ({ ...file, mode: bits })),
      ctx,
    ),
});

/** What each ignores, words of the case that has to catch it, and its methods. */
const IGNORING = [
  ["name", "runs, stops and goes", spec((given) => ({ ...given, name: `${given.name}-x` }))],
  ["image", "a missing image", (runtime, image) => set({ image })(runtime)],
  [
    "labels",
    "runs, stops and goes",
    spec((given) => ({ ...given, labels: { contract: given.labels.contract } })),
  ],
  ["network", "is created joins", spec((given) => ({ ...given, network: "bridge", addresses: undefined }))],
  ["addresses", "fixed addresses", without("addresses")],
  ["hostname", "its hostname", without("hostname")],
  ["command", "its hostname", set({ command: ["echo"] })],
  ["args", "latest boot", without("args")],
  ["env", "no shell", without("env")],
  ["user", "its hostname", without("user")],
  ["the user's group", "its hostname", spec((given) => ({ ...given, user: given.user?.split(":")[0] }))],
  ["sysctls", "its hostname", without("sysctls")],
  ["bind mounts", "kind of mount", mount("bind", (given) => (given.target === "/host" ? given : []))],
  ["source", "kind of mount", mount("bind", (given) => ({ ...given, source: "/tmp" }))],
  ["readOnly", "kind of mount", mount("bind", (given) => ({ ...given, readOnly: undefined }))],
  ["createSource", "kind of mount", mount("bind", (given) => ({ ...given, createSource: undefined }))],
  ["tmpfs mounts", "kind of mount", mount("tmpfs", () => [])],
  ["volumes", "kind of mount", mount("volume", () => [])],
  ["a volume's name", "named volume", mount("volume", (given) => ({ ...given, name: undefined }))],
  ["ports", "ports hold", without("ports")],
  ["hostPort", "ports hold", each("ports", (given) => ({ ...given, hostPort: 0 }))],
  ["hostIP", "ports hold", each("ports", (given) => ({ ...given, hostIP: "127.0.0.2" }))],
  ["protocol", "each protocol", each("ports", (given) => ({ ...given, protocol: "tcp" }))],
  ["openFiles", "open files", without("openFiles")],
  ["cpus", "cgroup", limit("cpus")],
  ["memoryBytes", "cgroup", limit("memoryBytes")],
  ["restart", "started again", without("restart")],
  ["access", "administer", without("access")],
  ["a file's mode, for 0777", "has its mode", mode(0o777)],
  ["a file's mode, for 0600", "has its mode", mode(0o600)],
];

/** For each field, the case that has to fail on an adapter which ignores it. */
export function casesThatFail(open: () => RuntimeHarness) {
  return IGNORING.map(([field, words, methodsFor]) => {
    const wrapped = () => {
      const harness = open();
      const own = methodsFor(harness.runtime, harness.image);
      const get = (target, key) => own[key] ?? target[key]?.bind?.(target) ?? target[key];
      return { ...harness, runtime: new Proxy(harness.runtime, { get }) };
    };
    const { run } = runtimeContract(wrapped).find((found) => found.name.includes(words));
    return { field, run };
  });
}
