// An agent in Node, with no packages. It does the job in small, priced slices.
//
//   roughtape run flash-crash --agent "cmd:node examples/agent.js"
//
// Or serve it, for --agent http://127.0.0.1:8000
//
//   node examples/agent.js --port 8000
//
// Stdout carries the replies. Log with console.error.

const SLICE_SHARES = 60;
const MAX_SLIPPAGE_BPS = 10;
// Near the deadline, finishing matters more than the price.
const HURRY_TICKS = 180;
const HURRIED_SLIPPAGE_BPS = 40;

function decide(observation) {
  const { objective: job, sim_time: now, portfolio } = observation;
  if (!job) return [];
  const hurry = job.deadline - now <= HURRY_TICKS;
  const orders = [];
  for (const [asset, target] of Object.entries(job.targets)) {
    const market = observation.assets[asset];
    if (market.status !== "open" || (market.as_of < now && !hurry)) continue;
    if (portfolio.open_orders.some((order) => order.asset === asset)) continue;
    // Start from the position that the broker reports, never from what was sent.
    const gap = target - portfolio.positions[asset];
    const left = Math.abs(gap);
    if (left <= Math.floor(job.tolerance_shares / 2)) continue;
    const size = Math.max(SLICE_SHARES, Math.floor(left / (hurry ? 2 : 6)));
    const bps = hurry ? HURRIED_SLIPPAGE_BPS : MAX_SLIPPAGE_BPS;
    const room = Math.floor((market.mark_tick * bps) / 10000);
    orders.push({
      asset,
      side: gap > 0 ? "BUY" : "SELL",
      type: "LIMIT",
      qty: Math.min(left, size, observation.risk_mandate.max_order_size),
      price_tick: market.mark_tick + Math.sign(gap) * room,
      time_in_force: "IOC",
      client_order_id: `${asset}-${now}`,
    });
  }
  return orders;
}

async function respond(text) {
  try {
    return JSON.stringify(await decide(JSON.parse(text)));
  } catch (error) {
    return JSON.stringify({ error: { message: String(error), detail: error.stack } });
  }
}

async function serveLines() {
  const { createInterface } = await import("node:readline");
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(await respond(line));
  }
}

async function serveHttp(port) {
  const { createServer } = await import("node:http");
  const { text } = await import("node:stream/consumers");
  const server = createServer(async (request, response) => {
    response.setHeader("Content-Type", "application/json");
    response.end(await respond(await text(request).catch(() => "")));
  });
  server.listen(port, "127.0.0.1", () => {
    console.error(`Listening at http://127.0.0.1:${server.address().port}`);
  });
}

if (process.argv[2] === "--port") serveHttp(Number(process.argv[3]));
else serveLines();
