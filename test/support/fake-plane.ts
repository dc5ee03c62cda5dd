import { join } from "node:path";
import { createCredentials } from "../../src/local/plane/credentials.js";
import { SERVER_IMAGES } from "../../src/local/plane/servers.js";
import { FakeRuntime } from "../../src/runtime/fake/runtime.js";
import { THIS_HOST } from "../../src/runtime/remote/host.js";
import { scratch, testContext } from "./context.js";

/** An empty CAPD_HOME, a fake engine with the plane's images, and a state that is not written yet. */
export async function fakePlane() {
  const [home, runtime, ctx] = [scratch(), new FakeRuntime(), testContext()];
  for (const image of Object.values(SERVER_IMAGES)) runtime.images.set(image, {});
  const location = { runtime: "docker", socket: join(home, "absent.sock") };
  const engine = { runtime, info: await runtime.info(ctx), location, host: THIS_HOST };
  const session = {
    home,
    env: { KUBECONFIG: join(scratch(), "config") },
    engine: location,
    progress: { phase: () => undefined, clusters: () => undefined },
  };
  const state = {
    format: 1,
    id: "test-plane",
    engine: { id: engine.info.id, socket: location.socket },
    servers: SERVER_IMAGES,
    ...(await createCredentials(ctx.clock)),
  };
  return { session, engine, state, ctx };
}
