import { pullContract } from "../../../test/support/pull-contract.js";
import { runtimeContract } from "../../../test/support/runtime-contract.js";
import { FakeRuntime } from "./runtime.js";

runtimeContract(() => {
  const runtime = new FakeRuntime();
  runtime.images.set("tools", {});
  return { runtime, image: "tools", occupy: (port) => runtime.busyPorts.add(port) };
});

pullContract(() => {
  const runtime = new FakeRuntime();
  const [host, digest] = ["registry.invalid", `sha256:${"1".repeat(64)}`];
  const publish = (login) => {
    for (const version of [":1", `@${digest}`]) runtime.registry.set(`${host}/app${version}`, { login });
    return Promise.resolve({ repository: `${host}/app`, digest });
  };
  return { runtime, host, publish };
});
