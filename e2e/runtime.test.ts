import { beforeAll, describe, expect, test } from "vitest";
import { casesThatFail } from "../test/support/ignoring-adapters.js";
import { actsAsDocker } from "../test/support/refused-specs.js";
import { isPrivileged, runtimeContract } from "../test/support/runtime-contract.js";
import { ctx, hasEngine, isLabEngine, runtime, TOOLS_IMAGE } from "./support/engine.js";

describe.skipIf(!hasEngine)("the runtime contract on a real engine", () => {
  beforeAll(() => runtime.ensureImage(TOOLS_IMAGE, ctx));
  runtimeContract(
    () => ({ runtime, image: TOOLS_IMAGE }),
    (name) => !isPrivileged(name),
  );

  const open = () => ({ runtime, image: TOOLS_IMAGE });
  // The fake proves the rest. Only a real engine has a host whose directories can be missing.
  test.each(casesThatFail(open).filter(({ field }) => ["createSource", "readOnly", "user"].includes(field)))(
    "an adapter that ignores $field fails it",
    ({ run }) => expect(run()).rejects.toThrow(/does not exist|no such file|not contain|deep-equal/),
  );
  describe.runIf(isLabEngine)("Docker", () => {
    actsAsDocker(open);
  });
});
