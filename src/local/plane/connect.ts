import { KubeClient } from "../../kube/client.js";
import { connectionTo } from "../../kube/kubeconfig.js";
import type { Engine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { adminAccess, planeDown, type PlaneState } from "../host/state.js";
import { Parts } from "./parts.js";

/** The API server of a management plane, and a client with all rights in it. */
export interface PlaneApi extends Disposable {
  readonly state: PlaneState;
  readonly client: KubeClient;
}

/** A plane that runs, with all that it takes to change its clusters. */
export interface Plane extends PlaneApi {
  readonly session: Session;
  readonly engine: Engine;
  readonly parts: Parts;
}

/** Operations use `withPlane`. */
export function connectPlane(state: PlaneState): PlaneApi {
  const access = adminAccess(state);
  if (!access) throw planeDown("the management plane has not been started");
  const client = new KubeClient(connectionTo(access));
  return { state, client, [Symbol.dispose]: () => client[Symbol.dispose]() };
}
