import { defineConfig } from "vitest/config";

export default defineConfig({ test: { include: ["test/deployment/*.test.ts"], testTimeout: 180_000 } });
