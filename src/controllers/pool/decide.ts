export interface ObservedMember {
  name: string;
  /** Made from the pool's present image, settings and bootstrap configuration. */
  current: boolean;
  ready: boolean;
  /** Its Machine has the annotation delete-machine. */
  marked?: boolean;
  /** It will never serve again: its container is gone, or a health check has given it up. */
  lost?: boolean;
  /** It or its Machine is being deleted. */
  leaving?: boolean;
  createdAt?: string;
}

export interface Change {
  create: number;
  remove: string[];
}

function bestFirst(a: ObservedMember, b: ObservedMember): number {
  return (
    Number(a.marked ?? false) - Number(b.marked ?? false) ||
    Number(b.ready) - Number(a.ready) ||
    `${a.createdAt} ${a.name}`.localeCompare(`${b.createdAt} ${b.name}`)
  );
}

/**
 * What brings a pool to `desired` current members. All replacements are made at once, and an outdated member
 * goes only as one of them turns ready. Members that are leaving count for nothing, so no pass removes too many.
 */
export function decide(members: readonly ObservedMember[], desired: number): Change {
  const staying = members.filter(({ leaving }) => !leaving);
  const usable = staying.filter(({ lost }) => !lost).toSorted(bestFirst);
  const count = (key: "ready" | "current"): number => usable.filter((member) => member[key]).length;
  // Whoever marks a Machine lowers the size next. Replacements that are still on their way are no surplus.
  const surplus = Math.max(0, count("ready") - desired, count("current") - desired);
  const chosen = usable
    .filter(({ marked }) => marked)
    .toReversed()
    .slice(0, surplus);
  const rest = usable.filter((member) => !chosen.includes(member));
  const current = rest.filter((member) => member.current).slice(0, desired);
  const standIns = rest
    .filter((member) => !member.current)
    .slice(0, desired - current.filter(({ ready }) => ready).length);
  const kept = new Set([...current, ...standIns]);
  return {
    create: desired - current.length,
    remove: staying.filter((member) => !kept.has(member)).map(({ name }) => name),
  };
}

/** The failure domains for that many new members, so that all are used alike. None if there are none. */
export function spread(
  domains: readonly string[],
  used: readonly (string | undefined)[],
  count: number,
): (string | undefined)[] {
  const all = [...used];
  const load = (domain: string): number => all.filter((other) => other === domain).length;
  for (let made = 0; made < count; made++) all.push(domains.toSorted((a, b) => load(a) - load(b))[0]);
  return all.slice(used.length);
}
