// Talking to the server. Addresses are relative, so that each holds the key.

export class Unreachable extends Error {}

export async function ask(path, body) {
  const sending = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, text;
  try {
    response = await fetch(`api/${path}`, body && sending);
    text = await response.text();
  } catch {
    throw new Unreachable("The review has stopped. Run brow review again, and open the address that it prints.");
  }
  if (response.status === 422) throw new Error(JSON.parse(text).trouble);
  if (!response.ok) throw new Error(`The server could not answer (${response.status}). Its terminal may say why.`);
  return JSON.parse(text);
}

/** Numbers that were sent as base64. */
export function unpack(text, Numbers) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return new Numbers(bytes.buffer);
}
