import { config } from "zod";

// Otherwise zod tries `new Function` to learn whether it may, which the CSP reports as a violation.
config({ jitless: true });
