import type { Context } from "../base/context.js";
import { messageOf } from "../base/errors.js";
import { parseObject } from "../base/objects.js";
import type { Environment } from "../controllers/environment.js";
import { UPDATE_HOOKS, type HookResponse } from "../controllers/update/hooks.js";
import { NOT_FOUND, type Reply } from "./serve.js";

/** The manager as one of Cluster API's runtime extensions. Nothing calls it until an ExtensionConfig names it. */

const API_VERSION = "hooks.runtime.cluster.x-k8s.io/v1alpha1";
export const HOOKS_PATH = `/${API_VERSION}/`;

const handlerName = (hook: string): string => hook.replaceAll(/\B[A-Z]/g, "-$&").toLowerCase();

function respond(hook: string, response: object): Reply {
  const body = JSON.stringify({ apiVersion: API_VERSION, kind: `${hook}Response`, ...response });
  return { status: 200, body, type: "application/json" };
}

export async function answerHook(env: Environment, path: string, body: Buffer, ctx: Context): Promise<Reply> {
  const hooks = Object.entries(UPDATE_HOOKS);
  if (path === `${HOOKS_PATH}discovery`) {
    const handlers = hooks.map(([hook]) => ({
      name: handlerName(hook),
      requestHook: { apiVersion: API_VERSION, hook },
    }));
    return respond("Discovery", { status: "Success", handlers });
  }
  const [hook, handle] =
    hooks.find(([name]) => path === `${HOOKS_PATH}${name.toLowerCase()}/${handlerName(name)}`) ?? [];
  if (!hook || !handle) return NOT_FOUND;
  const request = parseObject(body.toString());
  if (!request?.desired) return { status: 400, body: `expected a ${hook}Request\n` };
  const failed = (error: unknown): HookResponse => ({ status: "Failure", message: messageOf(error) });
  return respond(hook, await handle(env, request as never, ctx).catch(failed));
}
