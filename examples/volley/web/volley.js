// Runs volley.wasm. The query gives its flags, as in ?rendezvous=HOST:PORT&host, and the fragment an invitation.
const flags = new URLSearchParams(location.search), invitation = location.hash.slice(1);
const status = document.getElementById("status");

// Go prints to the console, a line at a time.
console.log = line => {
  const code = line.match(/^invitation: (.*)/)?.[1];
  if (code) location.hash = code;
  status.textContent = code ? "Send this page's address to a friend" : line;
};

const go = new globalThis.Go();
go.argv = ["volley", "-identity=volley", ...[...flags].map(([name, value]) => `-${name}=${value || true}`), ...(invitation ? ["--", invitation] : [])];
const { instance } = await WebAssembly.instantiateStreaming(fetch("volley.wasm"), go.importObject);
status.textContent = "";
await go.run(instance);
