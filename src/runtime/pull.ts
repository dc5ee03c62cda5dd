import type { Context } from "../base/context.js";
import { CapdError, messageOf } from "../base/errors.js";
import { toBase64 } from "../base/text.js";
import { loginsFor, type Login } from "./credentials.js";
import { repositoryOf } from "./references.js";
import type { UserLogins } from "./user-logins.js";

export interface Pull {
  image: string;
  logins?: readonly Login[];
  userLogins?: UserLogins;
  /** One try. Resolves with the engine's reason if the image did not arrive. */
  attempt(login: Login | undefined): Promise<string | undefined>;
}

/** Engines pass on a registry's refusal only in words. */
const REFUSAL =
  /unauthori[sz]ed|(?<!permission )denied|forbidden|authenticat|authori[sz]ation|credentials|incorrect username|\s40[13]\s/i;

/**
 * Tries each login that matches, or else the user's own, and lastly none, since registries refuse a stale
 * login even for a public image. Rejects with `ImageUnavailable`.
 */
export async function pullImage(pull: Pull, ctx: Context): Promise<void> {
  const { host } = repositoryOf(pull.image);
  const { logins, account } = await chooseLogins(pull, host, ctx);
  const reasons: string[] = [];
  for (const login of [...logins, undefined]) {
    const reason = await pull.attempt(login);
    if (reason === undefined) return;
    reasons.push(withoutSecrets(reason, login));
  }
  // A try that was let in knows more than one that was not. Names and URLs may hold any word.
  const other = reasons.find((reason) => !REFUSAL.test(reason.replaceAll(/\S*\/\S*/g, "")));
  const failure = `the image ${pull.image} is not on the engine and cannot be pulled`;
  if (other !== undefined) {
    throw new CapdError("ImageUnavailable", `${failure}: ${other}`, {
      remedy: "Check its name and the engine's network, or load it with `docker load`.",
    });
  }
  throw new CapdError("ImageUnavailable", `${failure}: ${reasons[0]} (${account})`, {
    remedy: `Check its name. If it is private, name a Secret with a valid login for ${host} in the cluster's spec.imagePullSecrets, or run \`docker login ${host}\` and pull it.`,
  });
}

async function chooseLogins(
  { image, logins = [], userLogins }: Pull,
  host: string,
  ctx: Context,
): Promise<{ logins: Login[]; account: string }> {
  const given = loginsFor(image, logins);
  if (given.length > 0)
    return { logins: given, account: `the pull secrets' credentials for ${host} were sent` };
  try {
    const own = await userLogins?.(host, ctx);
    if (own) return { logins: [own], account: `your Docker credentials for ${host} were sent` };
    return { logins: [], account: `no credentials were sent: there are none for ${host}` };
  } catch (error) {
    ctx.signal.throwIfAborted();
    ctx.log.warn({ registry: host, reason: messageOf(error) }, "pulling without Docker's credentials");
    return { logins: [], account: `no credentials were sent: ${messageOf(error)}` };
  }
}

/** A registry may repeat what it was sent. */
function withoutSecrets(text: string, login: Login | undefined): string {
  const { username = "", password, identityToken } = login ?? {};
  return [password && toBase64(`${username}:${password}`), password, identityToken].reduce<string>(
    (rest, secret) => (secret ? rest.replaceAll(secret, "[redacted]") : rest),
    text,
  );
}
