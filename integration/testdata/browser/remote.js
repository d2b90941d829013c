// Makes the calls that a test gives it, one at a time. The method "run" runs the test's own code.
import * as tandem from "./tandem/tandem.js";
import * as games from "./games.js";

const log = line => fetch("/log", { method: "POST", body: `page: ${line}\n` });
addEventListener("error", event => log(event.message));
addEventListener("unhandledrejection", event => log(event.reason.stack ?? event.reason));
Object.assign(globalThis, { tandem, games, log });
const AsyncFunction = (async () => undefined).constructor;

for (let body = ""; ;) {
  const { id, method, params } = await (await fetch("/next", { method: "POST", body })).json();
  const calling = method === "run" ? AsyncFunction("arg", params.body)(params.arg) : globalThis.peer.call(method, params);
  const outcome = await calling.then(result => ({ result }), error => ({ error: { message: error.message, data: { reason: error.reason } } }));
  body = JSON.stringify({ id, ...outcome }) + "\n";
  if (globalThis.reloading) {
    await fetch("/next?last", { method: "POST", body });
    location.reload();
    break;
  }
}
