// The action that both examples gate. Put your own in its place.
import { z } from "zod";

export const refundSchema = z.object({ order: z.string(), cents: z.number().int() });

export async function sendRefund({ order, cents }) {
  console.log(`Refunding ${cents} cents of order ${order}`);
  return { refunded: cents };
}
