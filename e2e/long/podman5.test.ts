import { describeEngine } from "../support/further-engine.js";

await describeEngine("podman5", "podman");
