import { checked, invalid, type Gunzip } from "./decode.js";
import { readResource } from "./ignition-resource.js";
import {
  IGNITION,
  type Ignition,
  type IgnitionFile,
  type IgnitionNode,
  type IgnitionResource,
  type IgnitionUser,
} from "./ignition-schema.js";
import { toUnits } from "./ignition-units.js";
import type { BootstrapPlan, PlanFile, PlanUser } from "./plan.js";
import { BECAUSE, skippedBecause } from "./skipped.js";

const MAX_NESTING = 10;

export function parseIgnition(text: string, gunzip: Gunzip): BootstrapPlan {
  const configs = readConfigs(text, [], gunzip);
  const { units, skipped } = toUnits(configs.flatMap(({ systemd }) => systemd.units));
  const toPlanFile = (file: IgnitionFile, at: number): PlanFile[] =>
    isOnRoot(file) ? [toFile(file, `storage.files[${at}]`, gunzip)] : [];
  return {
    earlyCommands: [],
    groups: configs.flatMap(({ passwd }) => passwd.groups.filter(shouldExist)),
    users: configs.flatMap(({ passwd }) => passwd.users.filter(shouldExist).map(toUser)),
    directories: configs
      .flatMap(({ storage }) => storage.directories.filter(isOnRoot))
      .map((directory) => ({ path: directory.path, mode: directory.mode, owner: ownerOf(directory) })),
    files: configs.flatMap(({ storage }) => storage.files.flatMap(toPlanFile)),
    links: configs
      .flatMap(({ storage }) => storage.links.filter(isOnRoot))
      .map((link) => ({
        path: link.path,
        target: link.target,
        hard: link.hard === true,
        owner: ownerOf(link),
      })),
    commands: [],
    units,
    skipped: [...new Set([...configs.flatMap(skippedIn), ...skipped])],
  };
}

/** A configuration and those that it embeds, in the order in which they apply. */
function readConfigs(text: string, trail: string[], gunzip: Gunzip): Ignition[] {
  if (trail.length > MAX_NESTING) throw invalid("ignition.config", `is nested more than ${MAX_NESTING} deep`);
  const where = trail.join(".");
  const config = checked(IGNITION, parseJson(text, where || "it"), where);
  const embedded = (resource: IgnitionResource, key: string): Ignition[] => {
    const inner = [...trail, `ignition.config.${key}`];
    return readConfigs(readResource(resource, inner.join("."), gunzip).toString(), inner, gunzip);
  };
  const { replace, append, merge } = config.ignition.config;
  if (replace?.source) return embedded(replace, "replace");
  return [
    config,
    ...append.flatMap((resource, at) => embedded(resource, `append[${at}]`)),
    ...merge.flatMap((resource, at) => embedded(resource, `merge[${at}]`)),
  ];
}

/** A null reads as absent. The parser's own error is dropped, since it quotes the text. */
function parseJson(text: string, where: string): unknown {
  try {
    return JSON.parse(text, (_, value: unknown) => value ?? undefined);
  } catch {
    throw invalid(where, "is not JSON, as Ignition must be");
  }
}

function isOnRoot({ filesystem }: IgnitionNode): boolean {
  return !filesystem || filesystem === "root";
}

function shouldExist(account: { shouldExist?: boolean }): boolean {
  return account.shouldExist !== false;
}

function ownerOf({ user, group }: IgnitionNode): string | undefined {
  const [userName, groupName] = [user, group].map((account) => account?.name || String(account?.id ?? ""));
  return (groupName ? `${userName}:${groupName}` : userName) || undefined;
}

function toFile(file: IgnitionFile, where: string, gunzip: Gunzip): PlanFile {
  const { path, mode, contents = {}, append } = file;
  const more = Array.isArray(append) ? append : [];
  // A file that is given no contents keeps those that it has.
  const keeps = append === true || !contents.source;
  return {
    path,
    content: Buffer.concat([
      readResource(contents, `${where}.contents`, gunzip),
      ...more.map((resource, at) => readResource(resource, `${where}.append[${at}]`, gunzip)),
    ]),
    mode: mode ?? (keeps ? undefined : 0o644),
    owner: ownerOf(file),
    append: keeps,
    replacesLink: !keeps,
  };
}

function toUser({
  homeDir,
  noCreateHome,
  sshAuthorizedKeys,
  shouldExist: _,
  ...same
}: IgnitionUser): PlanUser {
  return { ...same, home: homeDir, noHome: noCreateHome, sshKeys: sshAuthorizedKeys };
}

function skippedIn({ storage, networkd, kernelArguments, passwd }: Ignition): string[] {
  const sections: [string, unknown[], string][] = [
    ["storage.disks", storage.disks, BECAUSE.disks],
    ["storage.raid", storage.raid, BECAUSE.disks],
    ["storage.luks", storage.luks, BECAUSE.disks],
    ["storage.filesystems", storage.filesystems, BECAUSE.disks],
    ["networkd", networkd.units, BECAUSE.network],
    ["kernelArguments", Object.values(kernelArguments).flat(), BECAUSE.kernel],
  ];
  return [
    ...sections
      .filter(([, entries]) => entries.length > 0)
      .map(([key, , reason]) => skippedBecause(`Ignition's ${key}`, reason)),
    ...[...storage.directories, ...storage.files, ...storage.links]
      .filter((node) => !isOnRoot(node))
      .map(({ path }) =>
        skippedBecause(path, "it is not on the root file system, and a container has no other"),
      ),
    ...[...passwd.users, ...passwd.groups]
      .filter((account) => !shouldExist(account))
      .map(({ name }) => skippedBecause(`The removal of the account ${name}`, "it is not supported")),
  ];
}
