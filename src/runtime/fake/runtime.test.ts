import { runtimeContract } from "../../../test/support/runtime-contract.js";
import { FakeRuntime } from "./runtime.js";

runtimeContract(() => {
  const runtime = new FakeRuntime();
  runtime.images.set("tools", {});
  return { runtime, image: "tools" };
});
