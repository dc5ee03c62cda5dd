import { shellQuote } from "../base/text.js";
import type { PlanGroup, PlanUser } from "../bootstrap/plan.js";

/** Lines for `sh -e`. */

function options(values: Record<string, string | number | boolean | undefined>): string {
  return Object.entries(values)
    .filter(([, value]) => value || value === 0)
    .map(([name, value]) => (value === true ? ` --${name}` : ` --${name} ${shellQuote(String(value))}`))
    .join("");
}

export function createGroup({ name, gid, system }: PlanGroup): string {
  return `getent group ${shellQuote(name)} >/dev/null || groupadd${options({ gid, system })} ${shellQuote(name)}`;
}

/** A user who exists keeps their id and home, which running processes may depend on, and takes the rest. */
export function createUser(user: PlanUser): string {
  const name = shellQuote(user.name);
  const groups = user.primaryGroup ? [user.primaryGroup, ...user.groups] : user.groups;
  const creation = options({
    uid: user.uid,
    "home-dir": user.home,
    system: user.system,
    gid: user.primaryGroup,
    "no-user-group": user.noUserGroup,
    [user.noHome ? "no-create-home" : "create-home"]: true,
  });
  // useradd refuses to make a user's own group if one has that name.
  const ownGroup = user.primaryGroup ? "" : ` $(! getent group ${name} >/dev/null || echo --gid ${name})`;
  const changes = options({
    comment: user.gecos,
    shell: user.shell,
    gid: user.primaryGroup,
    append: user.groups.length > 0,
    groups: user.groups.join(","),
    lock: user.locked,
    expiredate: user.expired && "1970-01-02",
  });
  return [
    ...groups.map((group) => createGroup({ name: group })),
    `getent passwd ${name} >/dev/null || useradd${creation}${ownGroup} ${name}`,
    // printf is built into the shell, so the hash is on no command line.
    ...(user.passwordHash
      ? [`printf '%s:%s\\n' ${name} ${shellQuote(user.passwordHash)} | chpasswd --encrypted`]
      : []),
    ...(changes ? [`usermod${changes} ${name}`] : []),
  ].join("\n");
}

export function authorizeKeys({ name, sshKeys }: PlanUser): string[] {
  if (sshKeys.length === 0) return [];
  return [
    `ssh=$(getent passwd ${shellQuote(name)} | cut -d: -f6)/.ssh`,
    'mkdir -p "$ssh"',
    `printf '%s\\n' ${sshKeys.map(shellQuote).join(" ")} >>"$ssh/authorized_keys"`,
    `chown ${shellQuote(`${name}:`)} "$ssh" "$ssh/authorized_keys"`,
    'chmod 0700 "$ssh"',
    'chmod 0600 "$ssh/authorized_keys"',
  ];
}
