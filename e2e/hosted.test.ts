import { afterAll, beforeAll, describe } from "vitest";
import { applicationCases, PROXY } from "./hosted/application.js";
import { autoscalerCases } from "./hosted/autoscaler.js";
import { engineContents, isLabEngine } from "./support/engine.js";
import { HostedCluster } from "./support/hosted.js";
import { User } from "./support/user.js";

// The real command, library, engine, plane and HAProxy. The control plane is processes, and no container is privileged.
describe.skipIf(!isLabEngine)("a cluster with no node container", () => {
  const [hosted, user] = [new HostedCluster("capd"), new User()];
  let before: string[];

  beforeAll(async () => {
    before = await engineContents();
    // Nothing answers there, so all that follows shows that the plane and its clusters are reached directly.
    Object.assign(user.env, { HTTPS_PROXY: PROXY, HTTP_PROXY: PROXY });
    await hosted.start(user);
  }, 400_000);
  afterAll(() => user.leave().finally(() => hosted.stop()));

  describe.each([
    ["the autoscaler's loop", autoscalerCases],
    ["what an application needs", applicationCases],
  ])("%s", (_, cases) => {
    cases(hosted, user, () => before);
  });
});
