import { Environment } from "@marcbachmann/cel-js";
import { z } from "zod";

export const Mode = z.enum(["degrees", "radians"]);
export const Calculation = z.object({
  expression: z
    .string()
    .max(80)
    .regex(/^(?:[\d.()+−×÷π]|sin|cos|√)*$/, "Use the calculator's keys."),
  mode: Mode,
});

const IN_CEL: Record<string, string> = { "−": "-", "×": "*", "÷": "/", "√": "sqrt", π: "pi" };

/** The value of an expression typed on the calculator's keys, rounded for its display. */
export function evaluate({ expression, mode }: z.infer<typeof Calculation>): string {
  const unit = mode === "degrees" ? Math.PI / 180 : 1;
  const arithmetic = new Environment()
    .registerConstant("pi", "double", Math.PI)
    .registerFunction("sin(double): double", (angle: number) => Math.sin(angle * unit))
    .registerFunction("cos(double): double", (angle: number) => Math.cos(angle * unit))
    .registerFunction("sqrt(double): double", Math.sqrt);
  // CEL divides integers as integers, so every number is written with an exponent, which makes it a double.
  const source = expression
    .replace(/[\d.]+/g, (digits) => Number(digits).toExponential())
    .replace(/[−×÷√π]/g, (sign) => IN_CEL[sign] ?? sign);
  if (!arithmetic.check(source).valid) throw new Error("That is not a whole expression.");
  const value = Number(arithmetic.evaluate(source));
  if (!Number.isFinite(value)) throw new Error("That has no value.");
  return String(Number(value.toFixed(10))).replace("-", "−");
}
