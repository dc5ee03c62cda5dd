import { allSettled } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { LABEL } from "../../../base/labels.js";
import type { Container } from "../../../runtime/types.js";
import { isRelay, type Parts } from "../../plane/parts.js";
import { keptNames, providerNames } from "../../providers/sources.js";

/** `-o json` prints it. */
export interface ProviderView {
  name: string;
  state: Container["state"] | "on-host" | "absent";
  /** False for a built-in one that nobody has replaced. */
  added: boolean;
  container?: string;
  image?: string;
  /** On the engine's network. */
  address?: string;
  startedAt?: string;
}

export async function providerViews(home: string, parts: Parts, ctx: Context): Promise<ProviderView[]> {
  const [[known = [], kept = []], containers] = await Promise.all([
    allSettled([providerNames(home), keptNames(home)]),
    parts.list(ctx),
  ]);
  const relayed = containers.filter(isRelay).flatMap(({ labels }) => labels[LABEL.part] ?? []);
  return [...new Set([...known, ...relayed])].map((name) => {
    const container = containers.find(({ labels }) => labels[LABEL.part] === name);
    const onHost = relayed.includes(name);
    return {
      name,
      state: onHost ? "on-host" : (container?.state ?? "absent"),
      added: kept.includes(name),
      container: container?.name,
      image: onHost ? undefined : container?.image,
      address: container?.addresses.ipv4,
      startedAt: container?.startedAt,
    };
  });
}
