const { test } = require("node:test");
const { CapdError, FakeRuntime, runtimeContract } = require("capd/runtime");

const refuse = async () => {
  throw new CapdError("Unsupported", "this engine cannot pause", { remedy: "Stop the container." });
};

// In place of your adapter: an engine that lacks one capability, and says so.
class MyRuntime extends FakeRuntime {
  capabilities = { ...new FakeRuntime().capabilities, pause: false };
  pause = refuse;
  unpause = refuse;
}

const cases = runtimeContract(() => {
  const runtime = new MyRuntime();
  runtime.images.set("tools", {});
  return { runtime, image: "tools", occupy: (port) => runtime.busyPorts.add(port) };
});

for (const { name, run } of cases) void test(name, run);
