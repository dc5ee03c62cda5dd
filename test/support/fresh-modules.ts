import { vi } from "vitest";

// The unit tier's files share processes. Each still gets its own copy of our modules, so no mock outlives its file.
vi.resetModules();
vi.unstubAllEnvs();
vi.useRealTimers();
