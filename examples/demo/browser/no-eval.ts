// Runs before anything else in an app. zod would otherwise try `eval` as it loads, and the sandbox would report that.
import { z } from "zod";

z.config({ jitless: true });
