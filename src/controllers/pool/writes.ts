import { isSizedFromOutside } from "../../api/cluster-facts.js";
import { MACHINE_POOLS, MACHINES } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { isDeleting, isKind, referenceTo, sameContent } from "../../base/objects.js";
import { recordEvent } from "../../kube/events.js";
import { Environment } from "../environment.js";
import { decide, spread } from "./decide.js";
import { desiredSize, isLeaving, memberSettings, membersOf, newMember } from "./members.js";
import type { Entry, OwnedPool, Pool, Roster } from "./roster.js";

/** One request to the API server that is yet to be made. */
export type Write = (ctx: Context) => Promise<unknown>;

/** Through the Machine, so that its Node is drained. One that has no Machine has never had a container of ours. */
function removal(env: Environment, { family, infraPool }: Pool, { infraMachine, machine }: Entry): Write {
  return async (ctx) => {
    await env.client.delete(machine ? MACHINES : family.machines, (machine ?? infraMachine).metadata, ctx);
    const message = `Removing the member ${infraMachine.metadata.name}`;
    recordEvent(env.client, infraPool, { type: "Normal", reason: "MemberRemoved", message }, ctx);
  };
}

function strayRemovals(env: Environment, { strays }: Roster): Write[] {
  return strays.map((stray) => (ctx) => env.client.delete(MACHINES, stray.metadata, ctx));
}

export function emptyingWrites(env: Environment, pool: Pool, roster: Roster): Write[] {
  const staying = roster.entries.filter((entry) => !isLeaving(entry));
  return [...staying.map((entry) => removal(env, pool, entry)), ...strayRemovals(env, roster)];
}

function resizing(env: Environment, pool: OwnedPool, { entries }: Roster): Write[] {
  const members = membersOf(env, pool, entries);
  const { create, remove } = decide(members, desiredSize(pool));
  const goes = ({ infraMachine }: Entry): boolean => remove.includes(infraMachine.metadata.name);
  const used = entries
    .filter((entry, index) => members[index]?.current && !isLeaving(entry) && !goes(entry))
    .map(
      ({ infraMachine }) =>
        infraMachine.metadata.annotations?.[OURS.failureDomain] ?? infraMachine.status?.failureDomain,
    );
  const creations = spread(pool.machinePool.spec.failureDomains ?? [], used, create).map(
    (domain): Write =>
      async (ctx) => {
        const { metadata } = await env.client.create(pool.family.machines, newMember(pool, domain), ctx);
        const message = `Made the member ${metadata.name}`;
        recordEvent(env.client, pool.infraPool, { type: "Normal", reason: "MemberCreated", message }, ctx);
      },
  );
  return [...creations, ...entries.filter(goes).map((entry) => removal(env, pool, entry))];
}

/** A backup may come back without owners, and a MachinePool may have been given another infra pool. */
function adoptions(env: Environment, { family, infraPool }: OwnedPool, { entries }: Roster): Write[] {
  const owner = referenceTo(infraPool);
  return entries.flatMap(({ infraMachine }): Write[] => {
    const owners = infraMachine.metadata.ownerReferences ?? [];
    const owned = owners.some(({ uid, apiVersion }) => uid === owner.uid && apiVersion === owner.apiVersion);
    if (owned || isDeleting(infraMachine)) return [];
    const ownerReferences = [...owners.filter((other) => !isKind(other, family.pools)), owner];
    return [(ctx) => env.client.patch(family.machines, infraMachine, { metadata: { ownerReferences } }, ctx)];
  });
}

/** Core deletes the Node of a providerID that leaves the list, with no drain. So a member stays in it to its end. */
function publication({ client }: Environment, pool: OwnedPool, { entries }: Roster): Write[] {
  const { family, infraPool, machinePool, cluster } = pool;
  const [outside, replicas] = [isSizedFromOutside(machinePool), desiredSize(pool)];
  const providerID = `${family.name.toLowerCase()}:////${cluster.metadata.name}-dmp-${infraPool.metadata.name}`;
  const providerIDList = entries
    .flatMap(({ infraMachine }) => infraMachine.spec?.providerID ?? [])
    .toSorted();
  const stored = infraPool.spec ?? {};
  const writes: Write[] = [];
  if (
    !stored.providerID ||
    !sameContent(stored.providerIDList, providerIDList) ||
    (outside && stored.replicas === undefined)
  ) {
    const spec = {
      providerID: stored.providerID || providerID,
      providerIDList: providerIDList.length > 0 ? providerIDList : null,
      ...(outside && { replicas }),
    };
    writes.push((ctx) => client.patch(family.pools, infraPool, { spec }, ctx));
  }
  if (outside && machinePool.spec.replicas !== replicas)
    writes.push((ctx) => client.patch(MACHINE_POOLS, machinePool, { spec: { replicas } }, ctx));
  return writes;
}

/** All that stands between the roster and what the pool asks for. */
export function convergingWrites(env: Environment, pool: OwnedPool, roster: Roster): Write[] {
  return [
    ...(memberSettings(pool).customImage ? resizing(env, pool, roster) : []),
    ...strayRemovals(env, roster),
    ...adoptions(env, pool, roster),
    ...publication(env, pool, roster),
  ];
}
