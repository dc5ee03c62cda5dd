import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Context } from "../../../base/context.js";
import { readTextFile } from "../../../base/text-files.js";
import { secretsOfValue, secretsOfVariables, type Secrets } from "../../../base/redact.js";
import { parseManifests } from "../../../kube/manifests.js";
import { providersDirectory } from "../../host/home.js";
import type { Session } from "../../host/session.js";
import type { PlaneState } from "../../host/state.js";
import type { Report } from "./report.js";
import { secretsInObject } from "./secrets.js";

/** Those that no API server has: in CAPD_HOME, and in the environment, from which manifests are filled in. */
export async function secretsOnHost(
  { home, env }: Session,
  { authority, admin, signingKey, proxy = {} }: PlaneState,
  report: Report,
  ctx: Context,
): Promise<Secrets[]> {
  const keys = [authority.key, admin.key, signingKey].map((key) => secretsOfValue(Buffer.from(key)));
  const secrets = [...keys, secretsOfVariables(proxy), secretsOfVariables(env)];
  const directory = providersDirectory(home);
  for (const name of await readdir(directory).catch(() => [])) {
    const read = async (): Promise<Secrets[]> => {
      const { text, source } = await readTextFile(join(directory, name));
      return secretsInObject(parseManifests(text, source));
    };
    secrets.push(...((await report.attempt(`the secrets of the provider ${name}`, read, ctx)) ?? []));
  }
  return secrets;
}
