import { beforeAll, describe } from "vitest";
import { isPrivileged, runtimeContract } from "../../test/support/runtime-contract.js";
import { ctx, hasEngine, runtime, TOOLS_IMAGE } from "../support/engine.js";

describe.skipIf(!hasEngine)("the runtime contract for privileged containers on a real engine", () => {
  beforeAll(() => runtime.ensureImage(TOOLS_IMAGE, ctx));
  runtimeContract(() => ({ runtime, image: TOOLS_IMAGE }), isPrivileged);
});
