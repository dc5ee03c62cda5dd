import type { Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { LABEL } from "../../../base/labels.js";
import { randomId } from "../../../base/text.js";
import type { Located } from "../../../kube/manifests.js";
import { hostPortOf, launch } from "../../../network/launch.js";
import { bindOf, hostOf, withPlaneLock } from "../../host/state.js";
import { installPlaced } from "../../plane/components/runner.js";
import { objectsFor, servicePorts } from "../../plane/components/objects.js";
import type { Plane } from "../../plane/connect.js";
import { isRelay } from "../../plane/parts.js";
import { addressOf } from "../../plane/servers.js";
import type { Provider } from "../../providers/provider.js";
import { MANAGER_IMAGE } from "../../providers/sources.js";
import { RELAY_PORT, relayCommand, SECRET_PATH } from "./relay-program.js";
import type { Tunnel } from "./tunnel.js";

export interface Relay {
  /** Its container's id. */
  id: string;
  tunnel: Tunnel;
  /** The provider's, as they were applied. */
  objects: Located[];
}

/** Replaces the plane's copy of the provider by a relay, under the same name and at the same address. */
export function startRelay(plane: Plane, provider: Provider, outer: Context): Promise<Relay> {
  const { session, parts, state, client } = plane;
  const { runtime } = parts;
  const work = async (ctx: Context): Promise<Relay> => {
    const part = parts.specOf(provider.name, "relay");
    const found = await runtime.find(part.name, ctx);
    if (isRelay(found))
      throw new CapdError("Conflict", `the provider ${provider.name} already runs on a host`, {
        remedy: "End that `capd provider run` first. One that was killed counts for 15 seconds more.",
      });
    const ports = [...new Set(servicePorts(provider).map(([, port]) => port))];
    const secret = randomId() + randomId();
    const spec = {
      ...part,
      labels: { ...part.labels, [LABEL.onHost]: "true" },
      restart: false,
      image: MANAGER_IMAGE,
      command: relayCommand(ports),
    };
    await runtime.remove(part.name, ctx);
    const container = await launch(
      runtime,
      {
        spec,
        address: found?.addresses.ipv4,
        publish: [{ containerPort: RELAY_PORT, hostIP: bindOf(state) }],
        files: () => [{ path: SECRET_PATH, content: secret, mode: 0o600 }],
      },
      ctx,
    );
    const address = addressOf(container);
    const objects = await objectsFor(provider, { address }, state.authority, ctx.clock);
    await installPlaced(client, [{ provider, address, objects }], ctx);
    const tunnel = { host: hostOf(state), port: hostPortOf(container, RELAY_PORT) ?? 0, secret, ports };
    return { id: container.id, tunnel, objects };
  };
  return withPlaneLock(session, work, outer);
}
