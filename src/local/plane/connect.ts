import { CapdError, hasCode } from "../../base/errors.js";
import { KubeClient } from "../../kube/client.js";
import { connectionTo } from "../../kube/kubeconfig.js";
import { adminAccess, type PlaneState } from "../host/state.js";

/** A management plane that has been started, and a client with all rights in it. */
export interface Plane extends Disposable {
  readonly state: PlaneState;
  readonly client: KubeClient;
}

export function openPlane(state: PlaneState): Plane {
  const access = adminAccess(state);
  if (!access) throw planeDown("the management plane has not been started");
  const client = new KubeClient(connectionTo(access));
  return { state, client, [Symbol.dispose]: () => client[Symbol.dispose]() };
}

export function planeDown(problem: string): CapdError {
  return new CapdError("PlaneFailed", problem, {
    remedy:
      "Check that the engine runs. `capd up --plane-only` starts or repairs the plane, and `capd down --all` removes it.",
  });
}

/** Gives the remedy if `request` fails because the plane does not answer. */
export async function explainingPlane<T>(request: Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (error) {
    throw hasCode(error, "ApiUnavailable")
      ? planeDown(`the management plane is down: ${error.message}`)
      : error;
  }
}
