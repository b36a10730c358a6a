// An OpenID Connect provider on loopback. Whoever asks is signed in, as the account in the X-Account header.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const server = createServer();
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const issuer = `http://127.0.0.1:${server.address().port}`;

const client = (client_id) => ({ client_id, client_secret: "secret-of-the-console", redirect_uris: ["https://gate.example.com/oidc/callback"] });

const standardClaims = (sub) => ({ email: decodeURIComponent(sub.replace("unverified:", "")), email_verified: !sub.startsWith("unverified:") });

// The account is JSON that gives the claims of the ID token, and those of UserInfo.
const scriptedClaims = (sub, use) => JSON.parse(sub)[use];

function provider(path, conformIdTokenClaims, claimsOf = standardClaims) {
  const provider = new Provider(issuer + path, {
    clients: [client("console")],
    claims: { email: ["email", "email_verified", "xms_edov"] },
    conformIdTokenClaims,
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    interactions: { url: (_, interaction) => `${path}/interaction/${interaction.uid}` },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: (use) => ({ sub, ...claimsOf(sub, use) }),
    }),
  });
  const serve = provider.callback();
  return async (request, response) => {
    request.originalUrl = request.url;
    request.url = request.url.slice(path.length);
    if (!request.url.startsWith("/interaction/")) return serve(request, response);

    const accountId = request.headers["x-account"];
    if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
    const grant = new provider.Grant({ accountId, clientId: "console" });
    grant.addOIDCScope("openid email");
    return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  };
}

const providers = {
  userinfo: provider("/userinfo", true), // keeps the address for its UserInfo endpoint
  token: provider("/token", false), // puts it in the ID token
  scripted: provider("/scripted", false, scriptedClaims),
};
server.on("request", (request, response) => providers[request.url.split("/")[1]](request, response));
console.log(`listening on ${issuer} now`);
