// A form with data-passkey="create" or "get" asks for a passkey before it is sent.
//
// Its data-options-url gives {options, ceremony}, or its data-request holds them. The form then posts the browser's
// answer as `credential`, and `ceremony` as it came. Its data-origin is the one address at which passkeys work.

const fromBase64 = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));

const toBase64 = (buffer) =>
  btoa(String.fromCharCode(...new Uint8Array(buffer))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

// These two stand in for parseCreationOptionsFromJSON and toJSON, which older phones lack.
function decodeOptions(options) {
  const descriptors = [...(options.excludeCredentials ?? []), ...(options.allowCredentials ?? [])];
  for (const named of options.user ? [options.user, ...descriptors] : descriptors) named.id = fromBase64(named.id);
  options.challenge = fromBase64(options.challenge);
  return options;
}

function encodeCredential({ id, type, response }) {
  const encoded = {};
  for (const part of ["clientDataJSON", "attestationObject", "authenticatorData", "signature"]) {
    if (response[part]) encoded[part] = toBase64(response[part]);
  }
  return JSON.stringify({ id, rawId: id, type, response: encoded });
}

const explanations = {
  NotAllowedError: "That was cancelled or took too long, or this device has no passkey for this site. You can try again.",
  InvalidStateError: "This device already holds one of your passkeys.",
};

async function requestOf({ dataset }) {
  if (dataset.request) return JSON.parse(dataset.request);
  const response = await fetch(dataset.optionsUrl);
  if (!response.ok) throw new Error("This page is out of date, or the server is away. Reload it, and try again.");
  return response.json();
}

async function ask(form) {
  if (!window.PublicKeyCredential) throw new Error("This browser cannot use passkeys. Try another.");
  const { options, ceremony } = await requestOf(form);
  const credential = await navigator.credentials[form.dataset.passkey]({ publicKey: decodeOptions(options) });
  form.elements.credential.value = encodeCredential(credential);
  form.elements.ceremony.value = ceremony;
}

for (const form of document.querySelectorAll("form[data-passkey]")) {
  const button = form.querySelector("button");
  const failure = form.querySelector(".error");
  button.disabled = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (location.origin !== form.dataset.origin) {
      return location.assign(form.dataset.origin + (form.elements.next?.value ?? "/"));
    }
    button.disabled = true;
    failure.hidden = true;
    try {
      await ask(form);
      form.submit();
    } catch (error) {
      failure.textContent = explanations[error.name] ?? error.message;
      failure.hidden = false;
    } finally {
      button.disabled = false;
    }
  });
}
