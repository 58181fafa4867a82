// Talking to the server.

// A failure is an Error with a message for the player, and a `status` if the server answered.
export async function request(path, body, method = body ? "POST" : "GET") {
  const headers = { "Content-Type": "application/json" };
  const sending = fetch(`/api/${path}`, { method, headers, body: body && JSON.stringify(body) });
  const response = await sending.catch(() => {
    throw new Error("The server does not answer.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const message = answer?.detail ?? "The server failed; its output says why";
  const sentence = `${message[0].toUpperCase()}${message.slice(1)}.`;
  // A refusal may open with an agent's name and end in a command, so it stays as it is.
  const error = new Error(response.status === 422 ? message : sentence);
  throw Object.assign(error, { status: response.status });
}
