import { posix } from "node:path";
import { isRecord } from "../base/objects.js";
import { shellQuote } from "../base/text.js";
import { parseYaml } from "../base/yaml.js";
import { sudoersFiles, toUser } from "./cloud-users.js";
import { decodeBase64, invalid, type Gunzip } from "./decode.js";
import type { BootstrapPlan, PlanFile } from "./plan.js";
import { BECAUSE, skippedBecause } from "./skipped.js";

const UNFIT = new Map([
  ["ntp", BECAUSE.clock],
  ["disk_setup", BECAUSE.disks],
  ["fs_setup", BECAUSE.disks],
  ["mounts", BECAUSE.mounts],
]);

export function parseCloudConfig(text: string, gunzip: Gunzip): BootstrapPlan {
  const config = parseYaml(text, "cloud-config", "cloud-init")[0]?.value;
  if (!isRecord(config)) throw invalid("it", "is empty, or not a cloud-config mapping");
  const { bootcmd, users: listed, write_files: files, runcmd, ...rest } = config;
  const users = each(listed, "users", toUser);
  return {
    earlyCommands: each(bootcmd, "bootcmd", toCommand),
    users: users.flatMap(({ user }) => user ?? []),
    files: [
      ...each(files, "write_files", (entry, where) => toFile(entry, where, gunzip)),
      ...sudoersFiles(users),
    ],
    commands: each(runcmd, "runcmd", toCommand),
    skipped: [
      ...Object.keys(rest)
        .filter((key) => rest[key] !== null)
        .map(skippedKey),
      ...users.flatMap(({ skipped }) => skipped),
    ],
  };
}

function skippedKey(key: string): string {
  const what = `The cloud-config key "${key}"`;
  const reason = UNFIT.get(key);
  return reason ? skippedBecause(what, reason) : `${what} is not supported, and was skipped.`;
}

function each<T>(list: unknown, key: string, convert: (entry: unknown, where: string) => T): T[] {
  if (list === undefined || list === null) return [];
  if (!Array.isArray(list)) throw invalid(key, "is not a list");
  return list.flatMap((entry: unknown, index) =>
    entry === null ? [] : [convert(entry, `${key}[${index}]`)],
  );
}

function toCommand(entry: unknown, where: string): string {
  if (typeof entry === "string") return entry;
  if (Array.isArray(entry) && entry.every((word) => typeof word !== "object")) {
    return entry.map((word) => shellQuote(String(word))).join(" ");
  }
  throw invalid(where, "is neither a text nor a list of words (is it missing quotes?)");
}

function toFile(entry: unknown, where: string, gunzip: Gunzip): PlanFile {
  if (!isRecord(entry)) throw invalid(where, "is not a mapping");
  const { path, content, encoding, permissions, append } = entry;
  // Providers do not quote it, so a user's id arrives as a number.
  const owner = typeof entry.owner === "number" ? String(entry.owner) : entry.owner;
  if (typeof path !== "string" || !path || path.includes("\0")) throw invalid(where, "has no usable path");
  if (owner && typeof owner !== "string") throw invalid(where, "has an owner that is not a text");
  return {
    path: posix.resolve("/", path),
    content: decode(content ?? "", encoding ?? "text/plain", where, gunzip),
    mode: toMode(permissions ?? 0o644, where),
    ...(typeof owner === "string" && owner && owner !== "root:root" && { owner }),
    append: append === true,
  };
}

function toMode(permissions: unknown, where: string): number {
  const octal = typeof permissions === "string" && /^(0o)?[0-7]+$/.test(permissions);
  const mode = octal ? Number.parseInt(permissions.replace("o", ""), 8) : permissions;
  if (typeof mode === "number" && Number.isInteger(mode) && mode >= 0 && mode <= 0o7777) return mode;
  throw invalid(where, "has permissions that are not an octal mode such as '0644'");
}

function decode(content: unknown, encoding: unknown, where: string, gunzip: Gunzip): Buffer {
  if (typeof content !== "string" && !(content instanceof Uint8Array)) {
    throw invalid(where, "has a content that is not a text (is it missing quotes?)");
  }
  const name = typeof encoding === "string" ? encoding.toLowerCase() : "?";
  const layers = /^(?:text\/plain|(?<gzip>gz|gzip)?\+?(?<base64>b64|base64)?)$/.exec(name)?.groups;
  if (!layers) throw invalid(where, "has an encoding other than base64, gzip or gzip+base64");
  const bytes = layers.base64 ? decodeBase64(Buffer.from(content), where) : Buffer.from(content);
  return layers.gzip ? gunzip(bytes, where) : bytes;
}
