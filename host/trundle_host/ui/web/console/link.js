// The page's JSON-RPC connection, and whether what it has heard is still live.

const VERSION = JSON.parse(byId("data").textContent);
const LIVE_MS = 1000; // Older data is not shown as the robot's present state.
const GIVE_UP_MS = 2500; // The console has dropped a connection that was silent for this long.
const RETRY_MS = 500;
const STOPS = ["emergency_stop", "pause"];

/** The secret leaves the address bar, so that no screenshot or bookmark holds it. */
function takeSecret() {
  if (location.hash.length > 1) sessionStorage.setItem("secret", location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  return sessionStorage.getItem("secret") ?? "";
}

/** Its events are "open", "tick", "notice", and "change" whenever `outage` is another. */
class Link extends EventTarget {
  constructor() {
    super();
    this.socket = null;
    this.isOpen = false; // The console has accepted the secret.
    this.calls = new Map(); // Those that wait for a response, by their ids.
    this.lastId = 0;
    this.unconfirmedStops = new Set();
    this.state = this.health = null;
    this.heartbeatMs = 100;
    this.heardAt = this.beatAt = this.tickAt = this.answeredAt = -Infinity;
    this.cause = "Connecting to the console.";
    this.outage = this.cause; // Why there is no live data, or else null.
    addEventListener("hashchange", () => location.reload()); // Another console may have another site.
    addEventListener("pagehide", () => this.drop());
    setInterval(() => this.keepAlive(), 50);
  }

  get isLive() {
    return this.isOpen && performance.now() - Math.min(this.tickAt, this.answeredAt) < LIVE_MS;
  }

  connect() {
    this.drop();
    const secret = takeSecret();
    const socket = (this.socket = new WebSocket(`${location.origin.replace("http", "ws")}/rpc`));
    this.heardAt = performance.now();
    this.retryAt = null;
    socket.onmessage = (event) => this.take(JSON.parse(event.data));
    socket.onclose = () => this.drop();
    socket.onopen = async () => {
      try {
        sessionStorage.setItem("secret", (await this.request("hello", { version: VERSION, secret })).secret);
      } catch (error) {
        if (!error.code) return;
        this.drop("This page has no valid secret. Open the address that trundle console printed when it started.");
        this.retryAt = null;
        return;
      }
      this.isOpen = true;
      this.dispatchEvent(new Event("open"));
    };
  }

  /** The robot's commander goes with the connection, and so does every call that waits. */
  drop(cause = "The connection to the console is lost. Trying again.") {
    if (!this.socket) return;
    this.socket.onmessage = this.socket.onclose = this.socket.onopen = null;
    this.socket.close();
    this.socket = null;
    this.isOpen = false;
    this.retryAt = performance.now() + RETRY_MS;
    this.lose(cause, () => true);
  }

  lose(cause, isLost) {
    this.cause = cause;
    this.tickAt = this.answeredAt = -Infinity;
    this.health = null;
    for (const [id, { method, reject }] of this.calls) {
      if (!isLost(method)) continue;
      this.calls.delete(id);
      reject(new Error("the connection was lost before the answer came"));
    }
    this.judge();
  }

  /** Nothing is kept for later but a stop, which is sent again until the robot has confirmed it. */
  async call(method, params = {}) {
    if (STOPS.includes(method)) this.unconfirmedStops.add(method);
    if (!this.isOpen) throw new Error("there is no connection to the console");
    const result = await this.request(method, params);
    this.unconfirmedStops.delete(method);
    return result;
  }

  request(method, params) {
    const id = ++this.lastId;
    // On a socket that is closing, the call fails when that is reported.
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    return new Promise((resolve, reject) => this.calls.set(id, { method, resolve, reject }));
  }

  take({ id, result, error, method, params }) {
    this.heardAt = performance.now();
    const call = this.calls.get(id);
    this.calls.delete(id);
    if (error) call?.reject(Object.assign(new Error(error.message), { code: error.code }));
    else call?.resolve(result);
    if (method === "tick" && this.health) {
      [this.state, this.tickAt] = [params.state, this.heardAt];
      this.dispatchEvent(new Event("tick"));
    } else if (method === "board_info") {
      if (!this.health) for (const stop of this.unconfirmedStops) this.call(stop).catch(() => {});
      this.health = params.health;
      this.cause = "The robot's data is late.";
    } else if (method === "board_lost") {
      this.lose(`The robot cannot be reached: ${params.error.message}.`, (name) => !name.startsWith("console."));
    } else if (method === "problem" || method === "notice") {
      this.dispatchEvent(new CustomEvent("notice", { detail: params.message }));
    }
    // A browser slows the timers of a hidden tab, but not its messages.
    this.keepAlive();
  }

  /** An answer comes behind all earlier ticks, so it shows how old those can be at most. */
  keepAlive() {
    const now = performance.now();
    if (this.socket && now - this.heardAt > GIVE_UP_MS) this.drop();
    else if (!this.socket && this.retryAt && now > this.retryAt) this.connect();
    if (this.isOpen && now - this.beatAt >= this.heartbeatMs) {
      this.beatAt = now;
      this.request("heartbeat", {}).then(() => (this.answeredAt = now), () => {});
    }
    this.judge();
  }

  judge() {
    const outage = this.isLive ? null : this.cause;
    if (outage === this.outage) return;
    this.outage = outage;
    this.dispatchEvent(new Event("change"));
  }
}
