import { isSizedFromOutside } from "../../api/cluster-facts.js";
import { MACHINE_POOLS, MACHINES } from "../../api/core.js";
import { OURS } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { isDeleting, isKind, referenceTo, sameContent } from "../../base/objects.js";
import { recordEvent } from "../../kube/events.js";
import { decide, spread } from "./decide.js";
import { desiredSize, isLeaving, memberSettings, observeMembers, newMember } from "./members.js";
import type { Member, OwnedPoolScope, PoolScope, Membership } from "./scope.js";

/** One request to the API server that is yet to be made. */
export type Write = (ctx: Context) => Promise<unknown>;

/** Through the Machine, so that its Node is drained. One that has no Machine has never had a container of ours. */
function removal({ env, family, infraPool }: PoolScope, { infraMachine, machine }: Member): Write {
  return async (ctx) => {
    await env.client.delete(machine ? MACHINES : family.machines, (machine ?? infraMachine).metadata, ctx);
    const message = `Removing the member ${infraMachine.metadata.name}`;
    recordEvent(env.client, infraPool, { type: "Normal", reason: "MemberRemoved", message }, ctx);
  };
}

function orphanRemovals({ env }: PoolScope, { orphans }: Membership): Write[] {
  return orphans.map((orphan) => (ctx) => env.client.delete(MACHINES, orphan.metadata, ctx));
}

export function emptyingWrites(pool: PoolScope, membership: Membership): Write[] {
  const staying = membership.members.filter((member) => !isLeaving(member));
  return [...staying.map((member) => removal(pool, member)), ...orphanRemovals(pool, membership)];
}

function resizing(pool: OwnedPoolScope, { members }: Membership): Write[] {
  const { env } = pool;
  const seen = observeMembers(pool, members);
  const { create, remove } = decide(seen, desiredSize(pool));
  const goes = ({ infraMachine }: Member): boolean => remove.includes(infraMachine.metadata.name);
  const used = members
    .filter((member, index) => seen[index]?.current && !isLeaving(member) && !goes(member))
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
  return [...creations, ...members.filter(goes).map((member) => removal(pool, member))];
}

/** A backup may come back without owners, and a MachinePool may have been given another infra pool. */
function adoptions({ env, family, infraPool }: OwnedPoolScope, { members }: Membership): Write[] {
  const owner = referenceTo(infraPool);
  return members.flatMap(({ infraMachine }): Write[] => {
    const owners = infraMachine.metadata.ownerReferences ?? [];
    const owned = owners.some(({ uid, apiVersion }) => uid === owner.uid && apiVersion === owner.apiVersion);
    if (owned || isDeleting(infraMachine)) return [];
    const ownerReferences = [...owners.filter((other) => !isKind(other, family.pools)), owner];
    return [(ctx) => env.client.patch(family.machines, infraMachine, { metadata: { ownerReferences } }, ctx)];
  });
}

/** Core deletes the Node of a providerID that leaves the list, with no drain. So a member stays in it to its end. */
function publication(pool: OwnedPoolScope, { members }: Membership): Write[] {
  const { env, family, infraPool, machinePool, cluster } = pool;
  const [outside, replicas] = [isSizedFromOutside(machinePool), desiredSize(pool)];
  const providerID = `${family.name.toLowerCase()}:////${cluster.metadata.name}-dmp-${infraPool.metadata.name}`;
  const providerIDList = members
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
    writes.push((ctx) => env.client.patch(family.pools, infraPool, { spec }, ctx));
  }
  if (outside && machinePool.spec.replicas !== replicas)
    writes.push((ctx) => env.client.patch(MACHINE_POOLS, machinePool, { spec: { replicas } }, ctx));
  return writes;
}

/** All that stands between the membership and what the pool asks for. */
export function convergingWrites(pool: OwnedPoolScope, membership: Membership): Write[] {
  return [
    ...(memberSettings(pool).customImage ? resizing(pool, membership) : []),
    ...orphanRemovals(pool, membership),
    ...adoptions(pool, membership),
    ...publication(pool, membership),
  ];
}
