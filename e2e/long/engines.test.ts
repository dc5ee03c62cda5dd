import { describeEngine } from "../support/further-engine.js";

await describeEngine("podman", "podman");
await describeEngine("cri", "cri");
