import { readFile } from "node:fs/promises";
import { createServer } from "node:https";
import { join } from "node:path";
import { createPatch } from "rfc6902";
import { convert } from "../api/conversion.js";
import { ADMISSIONS, CONVERSION_PATH, webhookPath, type Admission } from "../api/admission.js";
import { pause, type Context } from "../base/context.js";
import { CapdError, messageOf } from "../base/errors.js";
import { MIB } from "../base/limits.js";
import type { KubeObject, Manifest } from "../base/objects.js";
import { collectUpTo } from "../base/streams.js";
import { toBase64 } from "../base/text.js";
import type { Environment } from "../controllers/environment.js";
import { answerHook, HOOKS_PATH } from "./hooks.js";
import type { ManagerOptions } from "./options.js";
import { NOT_FOUND, serve, type Handler, type Reply } from "./serve.js";

interface AdmissionRequest {
  uid: string;
  object: KubeObject;
  oldObject?: KubeObject | null;
  dryRun?: boolean;
}

interface ConversionRequest {
  uid: string;
  desiredAPIVersion: string;
  objects: Manifest[];
}

/** A conversion brings a whole listing. */
const LARGEST_REVIEW = 64 * MIB;
const CERTIFICATE_CHECK_MS = 60_000;

function mutate(admission: Admission, { object, oldObject }: AdmissionRequest): object {
  const whole = (oldObject && admission.keeping?.(object, oldObject)) ?? object;
  const patch = createPatch(object, admission.withDefaults?.(whole) ?? whole);
  return {
    allowed: true,
    ...(patch.length > 0 && { patchType: "JSONPatch", patch: toBase64(JSON.stringify(patch)) }),
  };
}

function validate(
  admission: Admission,
  { object, oldObject, dryRun = false }: AdmissionRequest,
  topology: boolean,
): object {
  const faults = admission.validate({ object, old: oldObject ?? undefined, dryRun, topology });
  if (faults.length === 0) return { allowed: true };
  const message = `${object.kind} "${object.metadata.name}" is invalid: ${faults.join("; ")}`;
  return { allowed: false, status: { code: 422, reason: "Invalid", message } };
}

function converted({ objects, desiredAPIVersion }: ConversionRequest): object {
  try {
    const convertedObjects = objects.map((object) => convert(object, desiredAPIVersion));
    return { result: { status: "Success" }, convertedObjects };
  } catch (error) {
    return { result: { status: "Failure", message: messageOf(error) } };
  }
}

function requestIn<T>(body: Buffer): Partial<T> {
  try {
    return (JSON.parse(body.toString()) as { request?: T }).request ?? {};
  } catch {
    return {};
  }
}

function reviewed(apiVersion: string, kind: string, response: object): Reply {
  return { status: 200, body: JSON.stringify({ apiVersion, kind, response }), type: "application/json" };
}

function answer(path: string, body: Buffer, topology: boolean): Reply {
  if (path === CONVERSION_PATH) {
    const review = requestIn<ConversionRequest>(body);
    if (!Array.isArray(review.objects))
      return { status: 400, body: "expected a ConversionReview with objects\n" };
    const response = { uid: review.uid, ...converted(review as ConversionRequest) };
    return reviewed("apiextensions.k8s.io/v1", "ConversionReview", response);
  }
  const mutating = ADMISSIONS.find(({ resource }) => path === webhookPath("mutate", resource));
  const admission = mutating ?? ADMISSIONS.find(({ resource }) => path === webhookPath("validate", resource));
  if (!admission) return NOT_FOUND;
  const read = requestIn<AdmissionRequest>(body);
  if (!read.object?.metadata) return { status: 400, body: "expected an AdmissionReview with an object\n" };
  const review = read as AdmissionRequest;
  const response = mutating ? mutate(admission, review) : validate(admission, review, topology);
  return reviewed("admission.k8s.io/v1", "AdmissionReview", { uid: review.uid, ...response });
}

export async function serveWebhooks(options: ManagerOptions, env: Environment, ctx: Context): Promise<void> {
  const read = async (): Promise<{ cert: string; key: string }> => ({
    cert: await readFile(join(options.webhookCertDir, options.webhookCertName), "utf8"),
    key: await readFile(join(options.webhookCertDir, options.webhookKeyName), "utf8"),
  });
  const server = await read()
    .then((pair) => createServer(pair))
    .catch((cause: unknown) => {
      throw new CapdError("InvalidInput", `cannot load the webhooks' certificate: ${messageOf(cause)}`, {
        remedy: "Name its directory with --webhook-cert-dir, or serve no webhooks with --webhook-port 0.",
      });
    });
  const topology = options.featureGates.ClusterTopology ?? false;
  const at = { port: options.webhookPort, flag: "--webhook-port" };
  const handler: Handler = async (path, request) => {
    // The connection stays open, for the refusal.
    const body = await collectUpTo(request.iterator({ destroyOnReturn: false }), LARGEST_REVIEW);
    if (!body) return { status: 413, body: `a review may hold ${LARGEST_REVIEW / MIB} MiB\n` };
    return path.startsWith(HOOKS_PATH) ? answerHook(env, path, body, ctx) : answer(path, body, topology);
  };
  await serve(server, at, handler, ctx);

  // cert-manager renews the files in place, weeks before the old certificate ends.
  void (async (): Promise<void> => {
    for (
      await pause(CERTIFICATE_CHECK_MS, ctx);
      !ctx.signal.aborted;
      await pause(CERTIFICATE_CHECK_MS, ctx)
    ) {
      await read()
        .then((pair) => server.setSecureContext(pair))
        .catch((error: unknown) => ctx.log.warn({ err: error }, "cannot reload the webhooks' certificate"));
    }
  })();
}
