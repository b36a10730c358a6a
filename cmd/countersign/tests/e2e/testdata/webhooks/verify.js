// Verifies the message {secret, headers, body} on standard input, and prints its payload or why it is refused.
import { json } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";

const { secret, headers, body } = await json(process.stdin);
try {
  console.log("verified:", JSON.stringify(new Webhook(secret).verify(body, headers)));
} catch (error) {
  if (!(error instanceof WebhookVerificationError)) throw error;
  console.log("refused:", error.message);
}
